// The row picker, and the settings of the search.
import { button, clamp, disable, dropdown, fill, h } from "../shared/dom";
import type { View } from "../shared/widget";
import type { Traits } from "./data";
import { numberBox } from "./fields";
import type { Ask } from "./moves";

export function rowPicker(view: View<Traits>, ask: Ask) {
  const { rows, labels } = view.get("_about");
  const open = (position: number) => ask("row", { position: clamp(position, 0, rows - 1) });
  // Python counts the steps, so that quick clicks add up.
  const step = (by: number) => () => ask("step", { by });
  const previous = button("‹", step(-1), { "aria-label": "Previous row" });
  const next = button("›", step(1), { "aria-label": "Next row" });
  const menu = dropdown("Row", open);
  // A table too long to list is entered by position.
  const box = numberBox("Row position", (position) => open(Math.round(position ?? 0)));
  const label = h("span", { class: "mistic-clip" });
  const field = labels.length
    ? menu.element
    : h("label", { class: "mistic-field" }, "Row", box.input, label);

  function update(): void {
    const { row, path } = view.get("_scene");
    menu.update(labels, row);
    box.show(row);
    label.textContent = path.label === String(row) ? "" : path.label;
    disable(previous, row === 0);
    disable(next, row === rows - 1);
  }
  return { element: h("div", { class: "mistic-picker" }, field, previous, next), update };
}

export function searchSettings(view: View<Traits>, ask: Ask) {
  const { states, features } = view.get("_about");
  const target = () => view.get("_scene").target;
  const aim = dropdown("Aim for", (at) =>
    ask("aim", { state: at ? at - 1 : null, number: target().number }),
  );
  const { regression, probability, target: chance } = view.get("_scene").path.gauge;
  const caption = chance ?? (regression ? "Target" : "with probability");
  const level = numberBox(caption, (number) => ask("aim", { state: target().state, number }));
  const levelField = h(
    "label",
    { class: "mistic-field" },
    caption,
    level.input,
    !regression && "%",
  );
  const most = dropdown("Changes", (count) => ask("set", { max_changes: count || null }));
  const several = dropdown("Answers", (at) => ask("set", { alternatives: at + 1 }));
  const among = h("input", {
    type: "checkbox",
    onchange: () => ask("set", { plausible: among.checked }),
  });
  const amongField = h(
    "label",
    { class: "mistic-field", title: "Accept only answers that are like the training rows" },
    among,
    "Stay among the data",
  );

  function update(): void {
    const { maxChanges, plausible, alternatives } = view.get("_scene");
    const { state, number } = target();
    const aims = ["the other side", ...states.map(({ name }) => name)];
    aim.update(regression || chance ? [] : aims, (state ?? -1) + 1);
    const shown = number === null ? null : regression ? number : 100 * number;
    const empty = chance ? "threshold" : regression ? "" : "any";
    level.show(shown && Number(shown.toPrecision(regression ? 7 : 10)), empty);
    levelField.hidden = !regression && !chance && (state === null || probability === null);
    const length = Math.min(Math.max(features - 1, maxChanges ?? 0), 1000);
    const counts = Array.from({ length }, (_, at) => `at most ${at + 1}`);
    most.update(["any number", ...counts], maxChanges ?? 0);
    const offers = Array.from({ length: Math.max(5, alternatives) }, (_, at) => `up to ${at + 1}`);
    several.update(["1", ...offers.slice(1)], alternatives - 1);
    among.checked = plausible;
  }
  return { elements: [aim.element, levelField, most.element, several.element, amongField], update };
}

/** A button for each of a row's answers, named by what it changes. */
export function answerPicker(view: View<Traits>, ask: Ask) {
  const element = h("div", { class: "mistic-toolbar mistic-answers" });

  function update(): void {
    const { answers, chosen, alternatives } = view.get("_scene");
    const choice = (names: string, at: number) =>
      button(names, () => ask("set", { selected_alternative: at }), { title: names });
    // Rebuilding the buttons would lose the focus.
    if (element.dataset.answers !== (element.dataset.answers = JSON.stringify(answers)))
      fill(element, h("span", { class: "mistic-note" }, "Change"), ...answers.map(choice));
    element
      .querySelectorAll("button")
      .forEach((each, at) => each.setAttribute("aria-pressed", String(at === chosen)));
    element.hidden = alternatives < 2 || !answers.length;
  }
  return { element, update };
}
