// One row's way from its reference to its output, in the steps that Python chose.
import { type Child, clippedName, h } from "../shared/dom";
import { formatNumber } from "../shared/format";
import { signed, type Table } from "./data";

export function waterfall(table: Table, row: number, chosen: number | null): Child[] {
  const title = h(
    "div",
    { class: "mistic-clip", role: "status" },
    h("span", { class: "mistic-title" }, `Row ${table.data.rows[row]}`),
    h("span", { class: "mistic-note" }, ` ${table.stripText(row)}`),
  );
  if (Number.isNaN(table.value(row, 0)))
    return [
      title,
      h("p", { class: "mistic-note" }, "This row was not explained; the result's status says why."),
    ];

  const [start, end] = [table.baselines[row], table.outputs[row]];
  const steps = [...table.leaders(row)].map((column) => ({
    name: table.data.features[column],
    value: `= ${table.inputText(row, column)}`,
    change: table.value(row, column),
    chosen: column === chosen,
  }));
  const levels = [start];
  for (const step of steps) levels.push(levels.at(-1)! + step.change);
  if (steps.length < table.width) {
    const name = `${(table.width - steps.length).toLocaleString("en")} other features`;
    steps.push({ name, value: "", change: end - levels.at(-1)!, chosen: false });
    levels.push(end);
  }
  const low = Math.min(...levels);
  const range = Math.max(...levels) - low;
  const at = (level: number) => (range ? (100 * (level - low)) / range : 50);
  const mark = (kind: string, level: number, style = "") =>
    h("i", { class: `mistic-heatmap-${kind}`, style: `left: ${at(level)}%; ${style}` });
  // A boundary reference is zero up to rounding.
  const total = (name: string, level: number) =>
    line(
      [name],
      formatNumber(Math.abs(level) < 1e-6 * range ? 0 : level),
      true,
      mark("dot", level),
    );

  const lines = steps.map(({ name, value, change, chosen }, index) => {
    const [from, to] = [levels[index], levels[index + 1]];
    const colour = table.data.pushes[change > 0 ? "up" : "down"];
    const style = `width: ${Math.abs(at(to) - at(from))}%; background: ${colour}`;
    const bar = mark("step", Math.min(from, to), style);
    return line([name, value], signed(change), chosen, mark("link", from), bar);
  });
  const last = total(
    row in table.data.toward ? `Output for ${table.data.toward[row]}` : "Output",
    end,
  );
  last.children[1].prepend(mark("link", end));
  const rows = [total("Reference", start), ...lines, last];
  return [title, h("div", { class: "mistic-heatmap-steps", role: "table" }, ...rows)];
}

function line([name, value]: string[], number: string, bold: boolean, ...marks: Child[]) {
  return h(
    "div",
    { role: "row", class: bold && "mistic-heatmap-bold" },
    h(
      "div",
      { role: "rowheader", title: `${name} ${value ?? ""}` },
      clippedName(name),
      value && h("span", { class: "mistic-clip mistic-note" }, value),
    ),
    h("div", { "aria-hidden": "true" }, ...marks),
    h("div", { role: "cell" }, number),
  );
}
