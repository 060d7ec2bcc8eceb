// The prediction and its numbers, and the slider from the observed row to its counterfactual.
import { type Child, fill, h } from "../shared/dom";
import { formatNumber, formatPercent } from "../shared/format";
import type { Gauge, Path, Reading, State } from "./data";
import { extentOf, track } from "./track";

export function swatch({ colour }: State): HTMLElement {
  return h("span", { class: "mistic-swatch", style: `background:${colour}` });
}

export function figure(name: string, caption: string, ...value: Child[]): HTMLElement {
  return h(
    "div",
    { class: "mistic-figure" },
    h("div", { class: "mistic-note mistic-clip", title: caption }, caption),
    h("div", { class: "mistic-figure-value mistic-clip", "data-figure": name }, ...value),
  );
}

export function figures(gauge: Gauge, states: State[], now: Reading): Child[] {
  const state = states[now.state]!;
  const small = Math.abs(now.output) < 0.005 ? "0.00" : formatNumber(now.output);
  return [
    gauge.regression
      ? figure("prediction", "Prediction", formatNumber(now.output, 5))
      : figure("prediction", "Prediction", swatch(state), state.name),
    gauge.probability !== null &&
      figure("probability", gauge.probability, formatPercent(now.probability ?? NaN)),
    !gauge.regression && figure("output", gauge.output, small),
    figure("distance", "Distance", now.distance.toFixed(2)),
  ];
}

const NO_PATH = {
  "not found": "No counterfactual was found for this row within the constraints.",
  "already there": "This row already meets the target.",
  found: "",
};

export function pathSlider(slide: (share: number) => void) {
  const slider = track("Path from observation to counterfactual", slide);
  const end = (kind: string, text: string) =>
    h(
      "span",
      { class: "mistic-note" },
      h("span", { class: `mistic-key mistic-key-${kind}` }),
      text,
    );
  const way = h(
    "div",
    { class: "mistic-way" },
    end("observed", "Observed"),
    slider.element,
    end("goal", "Counterfactual"),
  );
  const notice = h("div", { class: "mistic-no-way", role: "status" });
  let drawn: Path | undefined;

  /** A null share means that the point has left the path. */
  function update(path: Path, states: State[], share: number | null): void {
    way.hidden = path.status !== "found";
    notice.hidden = !way.hidden;
    if (drawn !== (drawn = path)) {
      fill(notice, NO_PATH[path.status]);
      slider.draw(path, extentOf([path], path.gauge.threshold), states, []);
    }
    const text = share === null ? "off the path" : `${Math.round(100 * share)}% of the way`;
    slider.element.classList.toggle("mistic-unset", share === null);
    slider.place(share ?? 0, path.output.length - 1, text, false);
  }
  return { element: h("div", {}, way, notice), update };
}
