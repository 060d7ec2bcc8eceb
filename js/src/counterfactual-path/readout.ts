// The prediction and its numbers, and the slider from the observed row to its counterfactual.
import { type Child, fill, h } from "../shared/dom";
import { formatNumber, formatPercent } from "../shared/format";
import { explained } from "../shared/terms";
import type { Gauge, Path, Reading, State } from "./data";
import { extentOf, track } from "./track";

export function swatch({ colour }: State): HTMLElement {
  return h("span", { class: "mistic-swatch", style: `background:${colour}` });
}

export function figure(name: string, caption: string, ...value: Child[]): HTMLElement {
  return h(
    "div",
    { class: "mistic-figure" },
    h("div", { class: "mistic-note mistic-figure-caption", title: caption }, explained(caption)),
    h("div", { class: "mistic-figure-value mistic-clip", "data-figure": name }, ...value),
  );
}

/** Without a reading, each figure shows that it is not known yet. */
export function figures(gauge: Gauge, states: State[], now: Reading | null): Child[] {
  const shown = (name: string, caption: string, write: (now: Reading) => Child[]) =>
    figure(name, caption, ...(now ? write(now) : ["…"]));
  return [
    shown("prediction", "Prediction", ({ output, state }) =>
      gauge.regression ? [formatNumber(output, 5)] : [swatch(states[state]!), states[state]!.name],
    ),
    gauge.probability !== null &&
      shown("probability", gauge.probability, (now) => [formatPercent(now.probability ?? NaN)]),
    gauge.several &&
      shown("rival", `Probability of ${states[now?.rival ?? -1]?.name ?? "…"}`, (now) => [
        formatPercent(now.rivalProbability ?? NaN),
      ]),
    !gauge.regression && shown("output", gauge.output, ({ output }) => [formatNumber(output)]),
    shown("distance", "Distance", ({ distance }) => [distance.toFixed(2)]),
  ];
}

export function pathSlider(slide: (step: number) => void) {
  const slider = track("Path from observation to counterfactual", slide);
  const goal = h("span");
  const end = (kind: string, text: Child) =>
    h(
      "span",
      { class: "mistic-note mistic-clip" },
      h("span", { class: `mistic-key mistic-key-${kind}` }),
      text,
    );
  const way = h(
    "div",
    { class: "mistic-way" },
    end("observed", "Observed"),
    slider.element,
    end("goal", goal),
  );
  const notice = h("div", { class: "mistic-no-way", role: "status" });
  let drawn: Path | undefined;

  /** A null step means that the point has left the path. */
  function update(path: Path, states: State[], step: number | null): void {
    way.hidden = Boolean(path.notice);
    notice.hidden = !way.hidden;
    if (drawn !== (drawn = path)) {
      fill(notice, path.notice);
      fill(goal, (goal.title = `Counterfactual: ${path.goal}`));
      slider.draw(path, extentOf([path], path.gauge.threshold), states, []);
    }
    const steps = path.output.length - 1;
    const text = step === null ? "off the path" : `${Math.round((100 * step) / steps)}% of the way`;
    slider.element.classList.toggle("mistic-unset", step === null);
    slider.place(step ?? 0, steps, text, false);
  }
  return { element: h("div", {}, way, notice), update };
}
