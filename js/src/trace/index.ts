import { chartLayer, noteLines, percent, ring, shareAt } from "../shared/chart";
import { button, clamp, fill, h, keepingFocus } from "../shared/dom";
import { defineWidget } from "../shared/widget";
import { head } from "./head";
import { type Curve, pointsOn, type Scene, shownPath, type State } from "./scene";
import { strip } from "./strip";

export type { State };

/** The nearest point along x, on whichever path passes closest to the pointer. */
function nearest(curve: Curve, paths: string[], x: number, y: number): number {
  const least = (among: number[], away: (at: number) => number) =>
    among.reduce((best, at) => (away(at) < away(best) ? at : best));
  const across = (at: number) => Math.abs(curve.x[at] - x);
  const rivals = paths.map((path) => least(pointsOn(curve, path), across));
  return least(rivals, (at) => Math.hypot(2 * across(at), (curve.y[at] ?? 9) - y));
}

export default defineWidget<State>("trace", (view) => {
  const top = head(view);
  const chart = chartLayer(
    "Steps. Left and right choose one, up and down change path, and Enter adopts its panel.",
  );
  const below = strip((name) => view.send("feature", { name }));
  const empty = h("div", { class: "empty mistic-note" });
  const summary = h("div", { class: "summary", "aria-live": "polite" });
  const adopt = button("Adopt this panel", () => view.send("adopt"), { class: "mistic-primary" });
  const detail = h("div", { class: "mistic-card detail" }, summary, adopt);
  const assessed = h("div", { class: "assessed" });
  const holds = h("div", { class: "holds mistic-note" });
  const caveat = h("div", { class: "mistic-note" });
  view.root.append(
    top.element,
    chart.element,
    h("div", { class: "mistic-foot" }, below.element, detail, holds, caveat, assessed),
  );
  chart.element.append(empty);

  // Ahead of Python, so that quick key presses add up.
  let selected: number | null = null;
  function select(index: number | null): void {
    selected = index;
    view.send("select", { curve: view.get("scene").curve?.key, index });
  }

  function unhover(): void {
    fill(chart.hover);
    below.point(null);
    chart.note.hide();
  }

  for (const area of [chart.area, below.area]) {
    const under = (curve: Curve, event: MouseEvent) => {
      const paths = area === chart.area ? [...new Set(curve.paths)] : [shownPath(curve)];
      return nearest(curve, paths, ...shareAt(area, event));
    };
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
    area.addEventListener("pointerleave", unhover);
    area.addEventListener("click", (event) => {
      const { curve } = view.get("scene");
      chart.note.hide();
      if (curve) select(under(curve, event));
    });
  }

  chart.area.addEventListener("keydown", (event) => {
    const { curve } = view.get("scene");
    if (!curve) return;
    const from = selected ?? curve.detail.index ?? 0;
    const order = pointsOn(curve, curve.paths[from]).sort((a, b) => curve.x[a] - curve.x[b]);
    const at = order.indexOf(from);
    const other = curve.paths.find((path) => path !== curve.paths[from]);
    const targets: Record<string, number> = {
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      Home: 0,
      End: Infinity,
    };
    if (event.key in targets) select(order[clamp(targets[event.key], 0, order.length - 1)]);
    else if (/^Arrow(Up|Down)$/.test(event.key) && other !== undefined)
      select(nearest(curve, [other], curve.x[from], 0));
    else if (event.key === "Escape") select(null);
    else if (event.key === "Enter" && !adopt.hidden) view.send("adopt");
    else return;
    unhover();
    event.preventDefault();
  });

  function drawCurve(scene: Scene, curve: Curve): void {
    const { index, lines, parameters, barred } = curve.detail;
    const { flag } = curve;
    const [heading, score, ...rest] = lines;
    fill(
      chart.marks,
      flag &&
        h(
          "div",
          { class: `flag ${flag.x > 0.75 ? "inside" : ""}`, style: `left:${percent(flag.x)}` },
          flag.text,
        ),
      !scene.busy && index !== null && ring(curve.x[index], curve.y[index], "selected"),
    );
    fill(
      summary,
      h(
        "div",
        {},
        h("strong", {}, heading),
        index !== null && index === curve.chosen && h("span", { class: "badge" }, "chosen"),
        h("span", { class: "mistic-note" }, parameters),
      ),
      h("div", {}, score),
      ...rest.map((line) => h("div", { class: "mistic-note" }, line)),
      barred && h("div", { class: "mistic-note" }, barred),
    );
    keepingFocus(
      detail,
      () => chart.area,
      () => {
        const other = scene.selected !== null && index !== curve.chosen;
        adopt.hidden = !scene.adoptable || !other || Boolean(barred);
      },
    );
    const hint = scene.adoptable && scene.selected === null ? "Click a step to adopt it. " : "";
    caveat.textContent = hint + curve.caveat;
  }

  view.watch(["scene", "error"], () => {
    const scene = view.get("scene");
    selected = scene.selected;
    top.update(scene);
    chart.update(scene.chart);
    below.update(scene.curve);
    const { text, caution } = scene.assessed ?? {};
    fill(assessed, h("strong", {}, text), " ", h("span", {}, caution));
    assessed.hidden = !text;
    assessed.classList.toggle("cautious", Boolean(caution));
    holds.textContent = scene.holds;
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
