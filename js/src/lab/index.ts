import { button, fill, h } from "../shared/dom";
import { defineWidget } from "../shared/widget";

interface Scene {
  title: string;
  summary: string;
  fitted: boolean;
  /** The shared selection, by trait. */
  chips: Record<string, string>;
}

export interface State {
  scene: Scene;
}

export default defineWidget<State>("lab", (view) => {
  view.watch(["scene"], () => {
    const { title, summary, fitted, chips } = view.get("scene");
    const selection = Object.entries(chips).map(([name, text]) =>
      h(
        "span",
        { class: "chip" },
        h("span", { class: "mistic-clip", title: text }, text),
        button("×", () => view.send("clear", { name }), { "aria-label": `Clear ${text}` }),
      ),
    );
    const hint = fitted
      ? "Click a row or a feature in any view, and the others follow."
      : "The other views appear once the model has run.";
    fill(
      view.root,
      h(
        "div",
        { class: "mistic-toolbar" },
        h("span", { class: "mistic-title" }, title),
        h("span", { class: "mistic-note" }, summary),
      ),
      h(
        "div",
        { class: "selection", role: "status" },
        ...selection,
        !selection.length && h("span", { class: "mistic-note" }, hint),
      ),
    );
    view.drawn();
  });
});
