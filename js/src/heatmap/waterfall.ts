// One row's way from its reference to its output, in the steps that Python chose.
import { type Child, clippedName, h } from "../shared/dom";
import { formatNumber } from "../shared/format";
import type { Table } from "./data";

/** A level this near zero, as a share of the chart's width, would be written as 0.000242. */
const UNSEEN = 1e-3;

export function waterfall(table: Table, row: number, chosen: number | null): Child[] {
  const title = h(
    "div",
    { class: "mistic-clip", role: "status" },
    h("span", { class: "mistic-title" }, `Row ${table.data.rows[row]}`),
    h("span", { class: "mistic-note" }, ` ${table.stripText(row)}`),
  );
  const doubt = table.doubtText(row);
  const warning = doubt && h("div", { class: "mistic-heatmap-doubt" }, doubt);
  if (Number.isNaN(table.value(row, 0)))
    return [
      title,
      warning,
      h("p", { class: "mistic-note" }, "This row was not explained; the result's status says why."),
    ];

  const levels = table.levels(row);
  const [start, end] = [levels[0], levels.at(-1)!];
  const columns = table.leaders(row);
  if (chosen !== null && !columns.includes(chosen)) {
    // The open feature always has a step: it takes the place of the smallest.
    const last = columns.length - 1;
    columns[last] = chosen;
    levels[last + 1] = levels[last] + table.value(row, chosen);
  }
  const names = [
    ...columns.map((column) => [table.data.features[column], `= ${table.inputText(row, column)}`]),
    ...table.data.rest.map((name) => [name]),
  ];
  const low = Math.min(...levels);
  const range = Math.max(...levels) - low;
  const at = (level: number) => (range ? (100 * (level - low)) / range : 50);
  const mark = (kind: string, level: number, style = "") =>
    h("i", { class: `mistic-heatmap-${kind}`, style: `left: ${at(level)}%; ${style}` });
  const total = (name: string, level: number) =>
    line(
      [name],
      formatNumber(Math.abs(level) < UNSEEN * range ? 0 : level),
      true,
      mark("dot", level),
    );

  const lines = names.map((name, index) => {
    const [from, to] = [levels[index], levels[index + 1]];
    const colour = table.data.pushes[to > from ? "up" : "down"];
    const style = `width: ${Math.abs(at(to) - at(from))}%; background: ${colour}`;
    const bar = mark("step", Math.min(from, to), style);
    return line(
      name,
      formatNumber(Math.abs(to - from) < 1e-9 * range ? 0 : to - from, 3, true),
      columns[index] === chosen,
      mark("link", from),
      bar,
    );
  });
  const last = total(
    row in table.data.toward ? `Output for ${table.data.toward[row]}` : "Output",
    end,
  );
  last.children[1].prepend(mark("link", end));
  const rows = [total(table.data.start, start), ...lines, last];
  return [title, warning, h("div", { class: "mistic-heatmap-steps", role: "table" }, ...rows)];
}

function line([name, value]: string[], number: string, bold: boolean, ...marks: Child[]) {
  return h(
    "div",
    { role: "row", class: bold && "mistic-heatmap-bold" },
    h(
      "div",
      { role: "rowheader", title: `${name} ${value ?? ""}` },
      clippedName(name),
      value && h("span", { class: "mistic-note" }, value),
    ),
    h("div", { "aria-hidden": "true" }, ...marks),
    h("div", { role: "cell" }, number),
  );
}
