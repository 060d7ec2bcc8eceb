import { chartLayer, noteLines, percent, ring, shareAt } from "../shared/chart";
import { button, clamp, fill, h } from "../shared/dom";
import { defineWidget } from "../shared/widget";
import { head } from "./head";
import type { Curve, Scene, State } from "./scene";
import { strip } from "./strip";

export type { State };

function nearest(x: number[], at: number): number {
  return x.reduce(
    (best, value, index) => (Math.abs(value - at) < Math.abs(x[best] - at) ? index : best),
    0,
  );
}

/** Captions at the top of the chart, each on the side of its line that faces away from the other. */
function flags({ flags }: Curve): HTMLElement[] {
  return flags.map(({ x, text }, index) => {
    const other = flags[1 - index]?.x ?? (x > 0.7 ? 2 : -1);
    const side = x < other ? "left" : x > 0.75 ? "inside" : "right";
    const rank = index === flags.length - 1 ? "final" : "";
    return h("div", { class: `flag ${side} ${rank}`, style: `left:${percent(x)}` }, text);
  });
}

export default defineWidget<State>("trace", (view) => {
  const top = head(view);
  const chart = chartLayer("Steps. Arrow keys choose one, and Enter adopts its panel.");
  const below = strip((name) => view.send("set", { selected_feature: name }));
  const empty = h("div", { class: "empty mistic-note" });
  const summary = h("div", { class: "summary", "aria-live": "polite" });
  const adopt = button("Adopt this panel", () => view.send("adopt"), { class: "mistic-primary" });
  const detail = h("div", { class: "mistic-card detail" }, summary, adopt);
  const caveat = h("div", { class: "mistic-note" });
  view.root.append(
    top.element,
    chart.element,
    h("div", { class: "mistic-foot" }, below.element, detail, caveat),
  );
  chart.element.append(empty);

  // Ahead of Python, so that quick key presses add up.
  let selected: number | null = null;
  function select(index: number | null): void {
    selected = index;
    view.send("set", { selected_step: index });
  }

  for (const area of [chart.area, below.area]) {
    const under = (curve: Curve, event: MouseEvent) => nearest(curve.x, shareAt(area, event)[0]);
    area.addEventListener("pointermove", (event) => {
      const { curve } = view.get("scene");
      if (!curve) return;
      const index = under(curve, event);
      const x = curve.x[index];
      fill(
        chart.hover,
        h("div", { class: "cursor", style: `left:${percent(x)}` }),
        ring(x, curve.y[index], "hovered"),
      );
      below.point(x);
      chart.note.show(event, ...noteLines(curve.notes[index]));
    });
    area.addEventListener("pointerleave", () => {
      fill(chart.hover);
      below.point(null);
      chart.note.hide();
    });
    area.addEventListener("click", (event) => {
      const { curve } = view.get("scene");
      chart.note.hide();
      if (curve) select(under(curve, event));
    });
  }

  chart.area.addEventListener("keydown", (event) => {
    const { curve } = view.get("scene");
    if (!curve) return;
    const order = curve.x.map((_, index) => index).sort((a, b) => curve.x[a] - curve.x[b]);
    const at = order.indexOf(selected ?? curve.detail.index);
    const targets: Record<string, number> = {
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      Home: 0,
      End: Infinity,
    };
    if (event.key in targets) select(order[clamp(targets[event.key], 0, order.length - 1)]);
    else if (event.key === "Escape") select(null);
    else if (event.key === "Enter" && !adopt.hidden) view.send("adopt");
    else return;
    event.preventDefault();
  });

  function drawCurve(scene: Scene, curve: Curve): void {
    const { index, lines, parameters } = curve.detail;
    const [heading, score, ...rest] = lines;
    fill(
      chart.marks,
      ...flags(curve),
      !scene.busy && ring(curve.x[index], curve.y[index], "selected"),
    );
    fill(
      summary,
      h(
        "div",
        {},
        h("strong", {}, heading),
        index === curve.chosen && h("span", { class: "badge" }, "chosen"),
        h("span", { class: "mistic-note" }, parameters),
      ),
      h("div", {}, score),
      ...rest.map((line) => h("div", { class: "mistic-note" }, line)),
    );
    adopt.hidden = !scene.adoptable || scene.selected === null || index === curve.chosen;
    const hint = scene.adoptable && scene.selected === null ? "Click a step to adopt it. " : "";
    caveat.textContent = hint + curve.caveat;
  }

  view.watch(["scene", "error"], () => {
    const scene = view.get("scene");
    selected = scene.selected;
    top.update(scene);
    chart.update(scene.chart);
    below.update(scene.curve);
    detail.hidden = caveat.hidden = !scene.curve;
    empty.hidden = Boolean(scene.curve);
    if (scene.curve) drawCurve(scene, scene.curve);
    else if (scene.busy) empty.textContent = "Working on the first step…";
    else if (scene.actions.length)
      empty.textContent = `Press “${scene.actions[0]}” to watch the search here.`;
    else empty.textContent = "The search appears here as soon as it starts.";
    view.drawn();
  });
});
