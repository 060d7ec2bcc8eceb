// New rows beside the training rows, a line for each feature. views/shift.py lays it out.
import { button, clippedName, fill, h } from "../shared/dom";
import { defineWidget } from "../shared/widget";

interface Series {
  name: string;
  colour: string;
}
interface Box {
  /** A whisker's end, the quartiles and median, and the other end, as shares of the width. */
  places: [number, number, number, number, number];
  text: string;
}
interface Part {
  text: string;
  share: number;
}
interface Effect {
  text: string;
  /** From -1 to 1. */
  length: number;
  colour: string;
}
interface Line {
  name: string;
  message: string;
  gaps: [string, string];
  gapsDiffer: boolean;
  effects: Effect[];
  boxes?: (Box | null)[];
  ticks?: [number, string][];
  shares?: (Part[] | null)[];
}
interface Scene {
  series: Series[];
  figures: { name: string; values: string[] }[];
  output: string;
  features: Line[];
  more: string;
  adaptable?: boolean;
  labelled?: boolean;
  adaptation?: string;
  cautions?: string[];
}
interface Traits {
  scene: Scene;
  use_labels: boolean;
  _marked: number;
}

const span = (from: number, to: number) => `left:${100 * from}%;width:${100 * (to - from)}%`;

function lane(series: Series, text: string, ...marks: HTMLElement[]): HTMLElement {
  const title = `${series.name}: ${text}`;
  const about = { role: "img", title, "aria-label": title, style: `--series:${series.colour}` };
  return h("div", { class: "mistic-lane", ...about }, ...marks);
}

function blank(series: Series): HTMLElement {
  return lane(series, "no values", h("span", { class: "mistic-no-values" }, "no values"));
}

function box(series: Series, { places: [first, low, median, high, last], text }: Box) {
  return lane(
    series,
    text,
    h("i", { class: "mistic-whisker", style: span(first, last) }),
    h("i", { class: "mistic-box", style: span(low, high) }),
    h("i", { class: "mistic-median", style: `left:${100 * median}%` }),
  );
}

function stack(series: Series, parts: Part[]): HTMLElement {
  const present = parts.filter((part) => part.share > 0);
  const marks = present.map(({ text, share }) =>
    h("span", { class: "mistic-part mistic-clip", style: `width:${100 * share}%` }, text),
  );
  return lane(series, present.map((part) => part.text).join(", "), ...marks);
}

function values(line: Line, series: Series[]): HTMLElement[] {
  if (line.shares)
    return line.shares.map((own, at) => (own ? stack(series[at]!, own) : blank(series[at]!)));
  const ticks = line.ticks!.map(([at, name]) => h("span", { style: `--at:${100 * at}%` }, name));
  return [
    ...line.boxes!.map((own, at) => (own ? box(series[at]!, own) : blank(series[at]!))),
    h("div", { class: "mistic-scale", "aria-hidden": "true" }, ...ticks),
  ];
}

function effect({ text, length, colour }: Effect, series: Series): HTMLElement {
  const [from, to] = [Math.min(0, length), Math.max(0, length)].map((end) => (1 + end) / 2);
  const bar = h("i", { style: `${span(from!, to!)};background:${colour}` });
  const number = h("span", {}, swatch(series), text);
  return h("div", { class: "mistic-effect", title: series.name }, h("div", {}, bar), number);
}

function swatch({ colour }: Series): HTMLElement {
  return h("span", { class: "mistic-swatch", style: `background:${colour}` });
}

export default defineWidget<Traits>("shift", (view) => {
  const adapt = button("", () => view.send(view.get("scene").adaptation ? "reset" : "adapt"));
  const labels = h("input", {
    type: "checkbox",
    onchange: () => view.set({ use_labels: labels.checked }),
  });
  const choice = h("label", { class: "mistic-field" }, labels, "Also recalibrate on the outcomes");
  const toolbar = h("div", { class: "mistic-toolbar" }, adapt, choice);
  const figures = h("div", { class: "mistic-card mistic-totals", role: "status" });
  const notes = h("div");
  const table = h("table");
  const key = h("p", { class: "mistic-note" });
  fill(view.root, figures, toolbar, notes, table, key);

  function row(line: Line, at: number, series: Series[]): HTMLElement {
    const flag = line.message && h("div", { class: "mistic-sharp" }, "differs sharply");
    const gaps = line.gaps.map((share) => h("div", {}, share));
    return h(
      "tr",
      { onclick: () => view.send("select", { line: at }) },
      h("th", { scope: "row", title: line.message || null }, clippedName(line.name), flag),
      h("td", {}, ...values(line, series)),
      h("td", { class: line.gapsDiffer ? "mistic-gaps mistic-many" : "mistic-gaps" }, ...gaps),
      h("td", {}, ...line.effects.map((own, place) => effect(own, series[place + 1]!))),
    );
  }

  function mark(): void {
    for (const [at, line] of [...table.tBodies[0]!.rows].entries())
      line.classList.toggle("mistic-marked", at === view.get("_marked"));
  }

  view.watch(["scene"], () => {
    const scene = view.get("scene");
    toolbar.hidden = !scene.adaptable;
    choice.hidden = !scene.labelled;
    adapt.textContent = scene.adaptation ? "Undo" : "Adapt";
    adapt.classList.toggle("mistic-primary", !scene.adaptation);
    const totals = scene.figures.map(({ name, values }) =>
      h("div", {}, h("div", { class: "mistic-note" }, name), h("b", {}, values.join(" → "))),
    );
    fill(figures, ...totals);
    const where = " Your model is unchanged: the new one is this view’s attribute “adapted”.";
    fill(
      notes,
      scene.adaptation && h("p", { class: "mistic-note" }, scene.adaptation + where),
      ...(scene.cautions ?? []).map((text) => h("div", { class: "mistic-warning" }, text)),
    );
    const legend = scene.series.map((own) =>
      h("span", { class: "mistic-series" }, swatch(own), own.name),
    );
    const titles = [["Feature"], legend, ["Blank"], ["Effect of the shift"]];
    fill(
      table,
      h("thead", {}, h("tr", {}, ...titles.map((own) => h("th", { scope: "col" }, ...own)))),
      h("tbody", {}, ...scene.features.map((line, at) => row(line, at, scene.series))),
    );
    key.textContent =
      "A box holds the middle half of the values, and its line the middle 80%. An effect is how " +
      `far that feature’s shift alone moves the mean ${scene.output}. ${scene.more}`;
    mark();
    view.drawn();
  });
  view.watch(["_marked"], mark);
  view.watch(["use_labels"], () => (labels.checked = view.get("use_labels")));
});
