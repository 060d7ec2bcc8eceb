import { button, disable, fill, h, onResize } from "../shared/dom";
import { type Chart, plot } from "../shared/plot";
import { defineWidget } from "../shared/widget";

/** What views/learning.py sends. */
interface Scene {
  chart: Chart | null;
  headings: string[];
  lines: { cells: string[]; projected: boolean }[];
  note: string;
}

export interface State {
  scene: Scene;
  /** How far a run has come; empty unless one is under way. */
  progress: string;
  runnable: boolean;
}

// The measured curve, and the projection.
const COLOURS = ["var(--mistic-accent)", "var(--mistic-muted)"];

function table({ headings, lines }: Scene): HTMLElement {
  const top = h("tr", {}, ...headings.map((text) => h("th", { scope: "col" }, text)));
  const rows = lines.map(({ cells: [size, ...cells], projected }) =>
    h(
      "tr",
      { class: projected && "mistic-projected" },
      h("th", { scope: "row" }, size),
      h("td", {}, cells[0]),
      ...(projected
        ? [h("td", { colspan: 2 }, "projected")]
        : cells.slice(1).map((text) => h("td", {}, text))),
    ),
  );
  return h("table", {}, top, ...rows);
}

export default defineWidget<State>("learning", (view) => {
  const measure = button("Measure", () => view.send("measure"), { class: "mistic-primary" });
  const stop = button("Stop", () => view.send("stop"));
  const status = h("span", { class: "mistic-note", role: "status" });
  const toolbar = h("div", { class: "mistic-toolbar" }, measure, stop, status);
  const charts = h("div", { class: "mistic-plots" });
  const numbers = h("div");
  const body = h("div", { class: "mistic-learning-body" }, charts, numbers);
  const note = h("p", { class: "mistic-note" });
  view.root.append(toolbar, body, note);
  let drawn: ReturnType<typeof plot> | null = null;

  view.watch(["progress", "runnable"], () => {
    const progress = view.get("progress");
    toolbar.hidden = !view.get("runnable");
    disable(measure, Boolean(progress));
    disable(stop, !progress);
    status.textContent = progress;
  });
  view.watch(["scene"], () => {
    const scene = view.get("scene");
    drawn = scene.chart && plot(scene.chart, COLOURS, () => {});
    body.hidden = !drawn;
    fill(charts, drawn?.element);
    fill(numbers, table(scene));
    note.textContent = scene.note;
    drawn?.draw();
    view.drawn();
  });
  onResize(view.root, () => drawn?.draw(), view.signal);
});
