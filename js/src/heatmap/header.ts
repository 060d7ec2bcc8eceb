// The features' labels: real buttons, upright where they fit and slanted where they do not.
import { button, fill, h } from "../shared/dom";
import type { Table } from "./data";
import type { Frame } from "./frame";

const SLANT = Math.sin((50 * Math.PI) / 180);

export function header(open: (column: number) => void) {
  const element = h("div", { class: "mistic-heatmap-header" });

  /** `widest` is the width of the longest label's text. */
  function update(table: Table, { columns, left }: Frame, widest: number, chosen: number | null) {
    const slanted = widest + 8 > columns.size;
    const middle = (column: number) => columns.start(column + 0.5);
    const shown = columns
      .labelled(17)
      .filter((column) => chosen === null || Math.abs(middle(column) - middle(chosen)) > 16)
      .concat(chosen ?? [])
      .filter((column) => middle(column) >= 0 && middle(column) <= columns.room)
      .sort((one, other) => one - other);
    const focused = element.querySelector<HTMLElement>(":focus")?.dataset.column;
    element.classList.toggle("mistic-slanted", slanted);
    element.style.height = `${slanted ? widest * SLANT + 18 : 24}px`;
    fill(
      element,
      ...shown.map((column) =>
        button(table.data.short_features[column], () => open(column), {
          "data-column": column,
          "aria-label": table.data.features[column],
          "aria-pressed": String(column === chosen),
          title: table.data.features[column],
          style: `left: ${left + middle(column)}px`,
        }),
      ),
    );
    element.querySelector<HTMLElement>(`[data-column="${focused}"]`)?.focus();
  }
  return { element, update };
}
