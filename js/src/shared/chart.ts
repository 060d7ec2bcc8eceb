// The layer over a bqplot figure (widgets/chart.py). It answers the pointer in the page, so
// hovering works while the kernel is busy.
import { type Child, fill, h } from "./dom";
import { explained, meaningOf } from "./terms";
import { tooltip } from "./tooltip";

export interface ChartScene {
  label: string;
  /** The length of the longest name on the vertical axis. */
  letters: number;
  legend: { label: string; colour: string; shape: string }[];
}

export const percent = (share: number) => `${(100 * share).toFixed(3)}%`;

/** The first line in bold, and the rest beneath it. */
export function noteLines([heading, ...lines]: string[]): Child[] {
  return [
    h("strong", {}, heading),
    ...lines.map((line, index) => h("div", { class: index > 0 && "mistic-note" }, line)),
  ];
}

/** A ring around the point at these shares of the axes. */
export function ring(x: number, y: number | null, kind: string): Child {
  return (
    y !== null &&
    h("div", { class: `mistic-ring ${kind}`, style: `left:${percent(x)};bottom:${percent(y)}` })
  );
}

/** Where a pointer is in an element, as shares from its bottom left corner. */
export function shareAt(element: Element, event: MouseEvent): [number, number] {
  const box = element.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height];
}

export function chartLayer(description: string) {
  const gutter = h("div", { class: "mistic-gutter" });
  const marks = h("div");
  const hover = h("div");
  const area = h(
    "div",
    { class: "mistic-area", tabindex: 0, role: "application", "aria-label": description },
    marks,
    hover,
  );
  const element = h("div", { class: "mistic-chart" }, gutter, area);
  function update({ label, legend, letters }: ChartScene): void {
    element.dataset.ticks = letters > 14 ? "long" : letters > 7 ? "medium" : "short";
    fill(
      gutter,
      h("div", { class: "mistic-axis-title" }, explained(label)),
      ...legend.map((key) =>
        h(
          "div",
          { class: "mistic-entry", title: meaningOf(key.label) || key.label },
          h("i", { class: key.shape, style: `color:${key.colour}` }),
          h("span", {}, explained(key.label)),
        ),
      ),
    );
  }
  return { element, area, marks, hover, update, note: tooltip(element) };
}
