// What the pointer and the keyboard do on the grid.
import { assign, clamp, h } from "../shared/dom";
import { formatNumber } from "../shared/format";
import { throttle } from "../shared/throttle";
import { tooltip } from "../shared/tooltip";
import type { View } from "../shared/widget";
import type { State } from "./data";
import type { Grid } from "./grid";

export const NOTHING = { selected_sample: null, selected_feature: null, selected_rows: [] };
const DRAG = 4;

export function followPointer(view: View<State>, grid: Grid, redraw: () => void): void {
  const tip = tooltip(view.root);
  const select = throttle((selected_rows: number[]) => view.set({ selected_rows }), 40);
  let press: { y: number; place: number; kept: number[]; dragged: boolean } | null = null;

  function locate({ clientX, clientY }: MouseEvent) {
    const box = grid.canvas.getBoundingClientRect();
    const { rows, left } = grid.frame;
    const [x, y] = [clientX - box.left - left, clientY - box.top];
    return { x, y, place: rows.cellAt(y), ...grid.cellAt(x, y) };
  }

  function describe(event: PointerEvent): void {
    const { table } = grid;
    const { row, column } = locate(event);
    const lines = [table.stripText(row)];
    if (column !== null) {
      const value = table.value(row, column);
      lines.push(`${table.data.features[column]} = ${table.inputText(row, column)}`);
      lines.push(
        Number.isNaN(value) ? "Not explained" : `Attribution ${formatNumber(value, 3, true)}`,
      );
    }
    const doubt = table.doubtText(row);
    const title = h("strong", {}, `Row ${table.data.rows[row]}`);
    tip.show(
      event,
      title,
      ...lines.map((line) => h("div", {}, line)),
      doubt && h("div", { class: "mistic-heatmap-doubt" }, doubt),
    );
  }

  // Keys move the selection and the cells, and the pointer stays behind.
  view.root.addEventListener("keydown", tip.hide);
  view.watch(["_data", "order"], tip.hide);

  assign(grid.canvas, {
    onpointerdown(event) {
      if (event.button !== 0) return;
      const { y, place } = locate(event);
      const kept = event.shiftKey ? view.get("selected_rows") : [];
      press = { y, place, kept, dragged: false };
      grid.canvas.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      if (!press) return describe(event);
      const { y, place } = locate(event);
      press.dragged ||= Math.abs(y - press.y) > DRAG;
      if (!press.dragged) return;
      tip.hide();
      select([...new Set([...press.kept, ...between(grid, press.place, place)])]);
    },
    onpointerup(event) {
      const { row, column } = locate(event);
      if (press && !press.dragged)
        view.set({
          selected_sample: row,
          selected_feature: column ?? view.get("selected_feature"),
        });
      press = null;
    },
    onpointercancel: () => (press = null),
    onpointerleave: tip.hide,
    // JupyterLab would take a shift-click as a choice of notebook cells.
    onmousedown: (event) => event.shiftKey && event.stopPropagation(),
    onwheel(event) {
      tip.hide();
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { x, y } = locate(event);
      grid.zoomBy(2 ** clamp(-event.deltaY / 100, -1, 1), Math.max(x, 0), y);
      redraw();
    },
  });
}

export function followKeys(view: View<State>, grid: Grid, zoom: (factor: number) => void): void {
  let anchor: number | null = null;
  assign(grid.scroller, {
    tabindex: 0,
    role: "application",
    "aria-label":
      "Attributions. Arrows move, Shift with arrows selects rows, + and - zoom, Escape clears.",
    onpointerdown: () => (anchor = null),
    onkeydown(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const page = Math.ceil(grid.table.height / 10);
      const moves: Record<string, [number, number]> = {
        ArrowUp: [-1, 0],
        ArrowDown: [1, 0],
        ArrowLeft: [0, -1],
        ArrowRight: [0, 1],
        PageUp: [-page, 0],
        PageDown: [page, 0],
        Home: [-Infinity, 0],
        End: [Infinity, 0],
      };
      if (event.key in moves) move(...moves[event.key], event.shiftKey);
      else if (event.key === "+" || event.key === "=") zoom(2);
      else if (event.key === "-") zoom(1 / 2);
      else if (event.key === "Escape") view.set(NOTHING);
      else return;
      event.preventDefault();
    },
  });

  function move(down: number, across: number, extend: boolean): void {
    const { order, places } = grid.frame;
    const [row, column] = [view.get("selected_sample"), view.get("selected_feature")];
    const place = clamp((row === null ? -1 : places[row]) + down, 0, order.length - 1);
    anchor = extend ? (anchor ?? (row === null ? place : places[row])) : null;
    view.set({
      selected_sample: order[place],
      selected_feature: clamp((column ?? -1) + across, 0, grid.table.width - 1),
      selected_rows: anchor === null ? view.get("selected_rows") : between(grid, anchor, place),
    });
  }
}

function between(grid: Grid, one: number, other: number): number[] {
  return [...grid.frame.order.subarray(Math.min(one, other), Math.max(one, other) + 1)];
}
