// The attribution heatmap. It asks Python for nothing, so it works as well in a saved page.
import { button, disable, dropdown, fill, h, onResize } from "../shared/dom";
import { onThemeChange, readTheme } from "../shared/theme";
import { oncePerFrame } from "../shared/throttle";
import { defineWidget } from "../shared/widget";
import { readTable, type State } from "./data";
import { dependence } from "./dependence";
import { followKeys, followPointer, NOTHING } from "./gestures";
import { Grid } from "./grid";
import { legend } from "./legend";
import { waterfall } from "./waterfall";

export default defineWidget<State>("heatmap", (view) => {
  const redraw = oncePerFrame(draw);
  const grid = new Grid((selected_feature) => view.set({ selected_feature }));
  const plot = dependence((selected_sample) => view.set({ selected_sample }));
  const orders = () => Object.keys(view.get("_data").orders);
  const order = dropdown("Order by", (index) => view.set({ order: orders()[index] }));
  const references = () => view.get("_references") ?? [];
  const reference = dropdown("Against", (index) => view.set({ reference: references()[index] }));
  const closer = button("+", () => zoom(2), { "aria-label": "Zoom in" });
  const farther = button("−", () => zoom(1 / 2), { "aria-label": "Zoom out" });
  const whole = button("Show all", () => zoom(0));
  const clear = button("Clear", () => view.set(NOTHING));
  const title = h("div", { class: "mistic-heatmap-title" });
  const key = h("div", { class: "mistic-heatmap-legend" });
  const note = h("div", { class: "mistic-note" });
  const steps = h("section", { "aria-label": "Waterfall" });
  const buttons = h("div", { class: "mistic-heatmap-buttons" }, farther, closer, whole, clear);
  const controls = h(
    "div",
    { class: "mistic-heatmap-controls" },
    reference.element,
    order.element,
    buttons,
  );
  view.root.append(
    h("div", { class: "mistic-toolbar" }, title, controls),
    grid.header.element,
    h("div", { class: "mistic-heatmap-body" }, grid.scroller, key),
    note,
    h("div", { class: "mistic-heatmap-details" }, steps, plot.element),
  );

  /** Lab changes several traits one by one, so a position may briefly lie outside the table. */
  function selection() {
    const within = (at: number | null, count: number) => (at !== null && at < count ? at : null);
    return {
      selected_sample: within(view.get("selected_sample"), grid.table.height),
      selected_feature: within(view.get("selected_feature"), grid.table.width),
      selected_rows: view.get("selected_rows").filter((row) => row < grid.table.height),
    };
  }

  function reveal(): void {
    const chosen = selection();
    grid.reveal(chosen.selected_sample, chosen.selected_feature);
  }

  function zoom(factor: number): void {
    grid.zoomBy(factor, 0, 0);
    reveal();
    redraw();
  }

  function draw(): void {
    if (!view.root.clientWidth) return;
    const { table } = grid;
    const chosen = selection();
    const { selected_sample: row, selected_feature: column, selected_rows: rows } = chosen;
    // The legend comes first, because it takes from the cells' room.
    fill(key, ...legend(table.data, table.data.ramps[readTheme(key).dark ? "dark" : "light"]));
    grid.draw(chosen);
    fill(
      title,
      h("span", { class: "mistic-title" }, table.data.output),
      h("span", { class: "mistic-note" }, ` against ${table.data.reference}`),
    );
    reference.update(references(), references().indexOf(view.get("reference")));
    order.update(orders(), orders().indexOf(view.get("order")));
    key.style.height = `${Math.max(grid.frame.rows.room, 200)}px`;
    disable(closer, grid.zoom >= grid.deepestZoom);
    for (const each of [farther, whole]) disable(each, grid.zoom === 1);
    const nothing = row === null && column === null && !rows.length;
    disable(clear, nothing);

    const crowded = Math.min(grid.frame.rows.size, grid.frame.columns.size) * devicePixelRatio < 1;
    const hint = "Click a cell or a feature's name, or drag over rows.";
    fill(
      note,
      `${table.data.note} `,
      crowded && "Each pixel shows its strongest cell. ",
      rows.length > 0 && h("strong", {}, `${rows.length.toLocaleString("en")} selected.`),
      nothing && h("span", { class: "mistic-heatmap-hint" }, hint),
    );
    steps.hidden = row === null;
    plot.element.hidden = column === null;
    if (row !== null) fill(steps, ...waterfall(table, row, column));
    if (column !== null) plot.draw(table, column, chosen);
    view.drawn();
  }

  view.watch(["_data", "order"], () => {
    const data = view.get("_data");
    const table = grid.table?.data === data ? grid.table : readTable(data);
    grid.load(table, view.get("order"), view.get("selected_sample"));
    redraw();
  });
  view.watch(["selected_sample"], () => grid.reveal(selection().selected_sample, null));
  view.watch(["selected_feature"], () => grid.reveal(null, selection().selected_feature));
  view.watch(["selected_sample", "selected_feature", "selected_rows", "reference"], redraw);
  grid.scroller.addEventListener("scroll", redraw);
  onResize(view.root, redraw, view.signal);
  // JupyterLab hides the notebook for one frame when the theme changes.
  onThemeChange(() => requestAnimationFrame(redraw), view.signal);
  followPointer(view, grid, redraw);
  followKeys(view, grid, zoom);
});
