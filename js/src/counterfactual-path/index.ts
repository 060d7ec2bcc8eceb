// Each row's way to its counterfactual, from precomputed answers: it runs without a kernel.
import { clippedName, dropdown, fill, h } from "../shared/dom";
import { defineWidget } from "../shared/widget";
import { type Change, type Paths, readAt } from "./data";
import { figures, pathSlider } from "./readout";

interface Traits {
  _data: Paths;
  selected_sample: number | null | undefined;
}

function changeRow(change: Change, step: number): HTMLElement {
  const cell = (text: string) => h("td", { class: "mistic-clip", title: text }, text);
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, clippedName(change.name)),
    ...[0, step, -1].map((at) => cell(change.cells.at(at)!)),
    h("td", {}, h("div", { class: "mistic-size", style: `width:${100 * change.size}%` })),
  );
}

export default defineWidget<Traits>("counterfactual-path", (view) => {
  let step = 0;
  const picker = dropdown("Row", (row) => view.set({ selected_sample: row }));
  const readout = h("div", { class: "mistic-figures" });
  const slider = pathSlider((to) => {
    step = to;
    paint();
  });
  const warning = h("div", { class: "mistic-doubt", role: "note" });
  const card = h("div", { class: "mistic-card" }, readout, warning, slider.element);
  const absent = h("div", { class: "mistic-card", role: "status" });
  const body = h("tbody");
  const titles = ["Feature", "Observed", "Now", "Counterfactual", "Size of the change"];
  const head = h("tr", {}, ...titles.map((title) => h("th", { scope: "col" }, title)));
  const table = h("table", {}, h("thead", {}, head), body);
  fill(view.root, h("div", { class: "mistic-toolbar" }, picker.element), absent, card, table);

  function paint(): void {
    const { states, rows } = view.get("_data");
    const path = rows[view.get("selected_sample") ?? 0];
    card.hidden = table.hidden = !path;
    absent.hidden = Boolean(path);
    absent.textContent = `Only the first ${rows.length} rows have a path here.`;
    if (!path) return view.drawn();
    const now = readAt(path, step);
    fill(readout, ...figures(path.gauge, states, now));
    fill(warning, path.warning);
    slider.update(path, states, step);
    fill(body, ...path.changes.map((change) => changeRow(change, step)));
    table.hidden = !path.changes.length;
    view.drawn();
  }

  view.watch(["_data", "selected_sample"], () => {
    const labels = view.get("_data").rows.map((row) => row.label);
    picker.update(labels, view.get("selected_sample") ?? 0);
    step = 0;
    paint();
  });
});
