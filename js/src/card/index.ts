import { h } from "../shared/dom";
import { defineWidget } from "../shared/widget";

interface Scene {
  title: string;
  note: string;
  folded: boolean;
}

export interface State {
  scene: Scene;
}

export default defineWidget<State>("heading", (view) => {
  const { title, note } = view.get("scene");
  const toggle = h(
    "button",
    { type: "button", onclick: () => view.send("set", { folded: !view.get("scene").folded }) },
    h("span", { class: "mistic-title" }, title),
    h("span", { class: "mistic-note mistic-clip" }, note),
  );
  view.root.append(toggle);
  view.watch(["scene"], () => {
    toggle.ariaExpanded = String(!view.get("scene").folded);
    view.drawn();
  });
});
