// The row picker, and the settings of the search.
import { button, clamp, dropdown, h } from "../shared/dom";
import type { View } from "../shared/widget";
import type { Traits } from "./data";
import { numberBox } from "./fields";

export function rowPicker(view: View<Traits>) {
  const { rows, labels } = view.get("_about");
  const open = (position: number) => view.send("row", { position: clamp(position, 0, rows - 1) });
  const step = (by: number) => () => open(view.get("_scene").row + by);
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
    previous.disabled = row === 0;
    next.disabled = row === rows - 1;
  }
  return { element: h("div", { class: "mistic-picker" }, field, previous, next), update };
}

export function searchSettings(view: View<Traits>) {
  const { states, features } = view.get("_about");
  const target = () => view.get("_scene").target;
  const aim = dropdown("Aim for", (at) =>
    view.send("aim", { state: at ? at - 1 : null, number: target().number }),
  );
  const { regression, probability } = view.get("_scene").path.gauge;
  const caption = regression ? "Target" : "with probability";
  const level = numberBox(caption, (number) => view.send("aim", { state: target().state, number }));
  const levelField = h("label", { class: "mistic-field" }, caption, level.input);
  const most = dropdown("Changes", (count) => view.send("limit", { count: count || null }));

  function update(): void {
    const { maxChanges } = view.get("_scene");
    const { state, number } = target();
    const aims = ["the other side", ...states.map(({ name }) => name)];
    aim.update(regression ? [] : aims, (state ?? -1) + 1);
    level.show(number, 5, regression ? "" : "any");
    levelField.hidden = !regression && (state === null || probability === null);
    const length = Math.min(Math.max(features - 1, maxChanges ?? 0), 1000);
    const counts = Array.from({ length }, (_, at) => `at most ${at + 1}`);
    most.update(["any number", ...counts], maxChanges ?? 0);
  }
  return { elements: [aim.element, levelField, most.element], update };
}
