import { chartLayer, type ChartScene, noteLines, percent, ring, shareAt } from "../shared/chart";
import { button, clamp, dropdown, fill, h, keepingFocus } from "../shared/dom";
import { defineWidget } from "../shared/widget";

interface Scene {
  chart: ChartScene;
  options: string[];
  optionLabels: string[];
  xAxis: string;
  yAxis: string;
  machines: string[];
  machine: number;
  summary: string[];
  marked: { x: number | null; y: number | null; note: string[] } | null;
}

/** The spots where points are drawn. Positions are shares of the axes. */
interface Dots {
  edition: number;
  x: number[];
  y: number[];
  notes: string[][];
}

const REACH = 14;
const DRAG = 4;
const HINT = "Click a point, or drag to select.";

export interface State {
  scene: Scene;
  bulk: Dots;
}

export default defineWidget<State>("support", (view) => {
  const option = (index: number) => view.get("scene").options[index];
  const across = dropdown("Across", (index) => view.send("set", { x_axis: option(index) }));
  const up = dropdown("Up", (index) => view.send("set", { y_axis: option(index) }));
  const machine = dropdown("Class", (index) => view.send("set", { machine: index }));
  const chart = chartLayer("Points. Arrow keys mark a support vector; with Shift they select.");
  const summary = h("div", { class: "summary", "aria-live": "polite" });
  const clear = button("Clear", () => view.send("clear"));
  const band = h("div", { class: "brush", hidden: true });
  chart.area.append(band);
  view.root.append(
    h("div", { class: "mistic-head mistic-toolbar" }, across.element, up.element, machine.element),
    chart.element,
    h("div", { class: "mistic-foot mistic-card" }, summary, clear),
  );

  function under(event: MouseEvent): number | null {
    const { x, y } = view.get("bulk");
    const [left, bottom] = shareAt(chart.area, event);
    const { clientWidth, clientHeight } = chart.area;
    const away = x.map((_, dot) =>
      Math.hypot((x[dot] - left) * clientWidth, (y[dot] - bottom) * clientHeight),
    );
    const least = Math.min(...away);
    return least <= REACH ? away.indexOf(least) : null;
  }

  // bqplot's own brush would cover the points, and take their hovers and clicks.
  let pressed: MouseEvent | null = null;
  function boxTo(event: MouseEvent): number[] | null {
    if (!pressed || Math.hypot(event.x - pressed.x, event.y - pressed.y) < DRAG) return null;
    const [a, b] = [pressed, event].map((at) =>
      shareAt(chart.area, at).map((share) => clamp(share, 0, 1)),
    );
    return [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[0], b[0]), Math.max(a[1], b[1])];
  }
  function hover(event: MouseEvent, dot: number | null): void {
    const { x, y, notes } = view.get("bulk");
    fill(chart.hover, dot !== null && ring(x[dot], y[dot], "hovered"));
    if (dot === null) chart.note.hide();
    else chart.note.show(event, ...noteLines(notes[dot]));
  }
  chart.area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    // The browser's own focusing would scroll a chart that is partly out of sight.
    event.preventDefault();
    chart.area.focus({ preventScroll: true });
    pressed = event;
    chart.area.setPointerCapture(event.pointerId);
  });
  chart.area.addEventListener("pointermove", (event) => {
    const box = boxTo(event);
    band.hidden = !box;
    if (box) band.style.inset = [1 - box[3], 1 - box[2], box[1], box[0]].map(percent).join(" ");
    hover(event, box ? null : under(event));
  });
  chart.area.addEventListener("pointerup", (event) => {
    if (!pressed) return;
    const [box, dot] = [boxTo(event), under(event)];
    const { edition } = view.get("bulk");
    chart.note.hide();
    if (box) view.send("brush", { box, edition });
    else if (dot !== null) view.send("pick", { spot: dot, edition });
    else view.send("clear");
  });
  chart.area.addEventListener("lostpointercapture", () => {
    pressed = null;
    band.hidden = true;
  });
  chart.area.addEventListener("pointerleave", (event) => hover(event, null));
  chart.area.addEventListener("keydown", (event) => {
    const by = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (by) view.send("move", { by, extend: event.shiftKey });
    else if (event.key === "Escape") view.send("clear");
    else return;
    fill(chart.hover);
    chart.note.hide();
    event.preventDefault();
  });

  view.watch(["scene"], () => {
    const scene = view.get("scene");
    const { marked } = scene;
    across.update(scene.optionLabels, scene.options.indexOf(scene.xAxis));
    up.update(scene.optionLabels, scene.options.indexOf(scene.yAxis));
    machine.update(scene.machines, scene.machine);
    chart.update(scene.chart);
    fill(chart.marks, marked?.x != null && ring(marked.x, marked.y, "selected"));
    const [heading, ...facts] = marked?.note ?? [];
    fill(
      summary,
      h("div", {}, scene.summary.join(" · ")),
      marked
        ? h(
            "div",
            { class: "mistic-note" },
            h("strong", {}, heading),
            ...facts.map((fact) => h("span", {}, fact)),
          )
        : h("div", { class: "mistic-note" }, HINT),
    );
    keepingFocus(
      view.root,
      () => chart.area,
      () => {
        clear.hidden = !marked && scene.summary.length < 2;
      },
    );
    view.drawn();
  });
});
