// The first things that a reader wants: the panel, its honest score, and one row's explanation.
import { button, type Child, clippedName, disable, fill, h, keepingFocus } from "../shared/dom";
import { meaningOf } from "../shared/terms";
import type { View } from "../shared/widget";

interface Score {
  metric: string;
  value: string;
  interval: string;
  earned: string;
  caution: string;
  drift: string;
  trusted: boolean;
}

interface Reason {
  name: string;
  value: string;
  push: string;
  /** From -1 to 1. */
  length: number;
  colour: string;
}

interface Row {
  title: string;
  first: boolean;
  last: boolean;
  prediction: string;
  chance: string;
  warning: string;
  reasons: Reason[];
  key: string;
}

/** What views/overview.py sends. */
export interface Overview {
  panel: { title: string; names: string[]; selected: number | null; rest: string };
  score: Score | null;
  /** The label of the button that would score the model, if it needs that and one can. */
  scoring: string;
  row: Row | null;
}

const note = (text: Child) => text && h("div", { class: "mistic-note" }, text);
const caution = (text: string) => text && h("div", { class: "mistic-warning" }, text);
const heading = (text: string) => h("div", { class: "heading" }, text);

function scoreLines(score: Score | null, offered: boolean): Child[] {
  if (!score)
    return [
      h("div", { class: "figure" }, "Not measured yet"),
      note("The search’s own scores flatter the panel. Only rows that it never saw can judge it."),
      !offered && note("Assign the result of ml.assess or ml.validate to this Lab’s assessment."),
    ];
  const figure = h("span", { class: "figure" }, `${score.metric} ${score.value}`);
  figure.classList.toggle("doubted", !score.trusted);
  return [
    h("div", {}, figure, " ", h("span", { class: "mistic-note" }, score.interval)),
    caution(score.caution),
    caution(score.drift),
    note(`${meaningOf(score.metric)} ${score.earned}`),
  ];
}

function reasonLine({ name, value, push, length, colour }: Reason): HTMLElement[] {
  const place = `left: ${50 + 50 * Math.min(length, 0)}%; width: ${50 * Math.abs(length)}%`;
  return [
    clippedName(name),
    h("span", { class: "mistic-note" }, value),
    h("span", { class: "push" }, h("i", { style: `${place}; background: ${colour}` })),
    h("span", {}, push),
  ];
}

export function overview(view: View<unknown>) {
  const [size, names] = [h("div", { class: "figure" }), h("div", { class: "names" })];
  const score = h("div", { role: "status", tabindex: -1 });
  const scoring = button("", () => view.send("score"), { class: "mistic-primary" });
  const title = h("span", { class: "mistic-note" });
  const step = (by: number) => () => view.send("step", { by });
  const previous = button("‹", step(-1), { "aria-label": "Explain the row before" });
  const next = button("›", step(1), { "aria-label": "Explain the row after" });
  const why = h("div", { "aria-live": "polite" });
  const row = h(
    "section",
    { class: "mistic-card row" },
    h("div", { class: "picker" }, heading("One prediction"), title, previous, next),
    why,
  );
  const element = h(
    "div",
    { class: "overview" },
    h("section", { class: "mistic-card" }, heading("The panel"), size, names),
    h("section", { class: "mistic-card" }, heading("Its honest score"), score, scoring),
    row,
  );

  let listed = "";
  function drawPanel({ title, names: shown, selected, rest }: Overview["panel"]): void {
    size.textContent = title;
    const chip = (name: string, place: number) =>
      h(
        "button",
        { type: "button", onclick: () => view.send("feature", { place }) },
        clippedName(name),
      );
    // Rebuilding the buttons would lose the focus.
    if (listed !== (listed = JSON.stringify([shown, rest])))
      fill(names, ...shown.map(chip), note(rest));
    shown.forEach((_, place) => (names.children[place].ariaPressed = String(place === selected)));
  }

  function drawRow(own: Row): void {
    title.textContent = own.title;
    disable(previous, own.first);
    disable(next, own.last);
    fill(
      why,
      h(
        "div",
        {},
        h("span", { class: "figure" }, own.prediction),
        " ",
        h("span", { class: "mistic-note" }, own.chance),
      ),
      caution(own.warning),
      h("div", { class: "reasons" }, ...own.reasons.flatMap(reasonLine)),
      note(own.reasons.length ? own.key : "This row could not be explained."),
    );
  }

  function update(scene: Overview | null): void {
    element.hidden = !scene;
    if (!scene) return;
    drawPanel(scene.panel);
    fill(score, ...scoreLines(scene.score, Boolean(scene.scoring)));
    scoring.textContent = scene.scoring;
    keepingFocus(
      element,
      () => score,
      () => (scoring.hidden = !scene.scoring),
    );
    row.hidden = !scene.row;
    if (scene.row) drawRow(scene.row);
  }
  return { element, update };
}
