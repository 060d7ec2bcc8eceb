import { h } from "../shared/dom";
import { defineWidget } from "../shared/widget";

interface Scene {
  title: string;
  note: string;
  folded: boolean;
  notice: string;
  veiled: boolean;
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
  const caution = h("div", { class: "mistic-warning", role: "status" });
  view.root.append(toggle, caution);
  view.watch(["scene"], () => {
    const { folded, notice, veiled } = view.get("scene");
    toggle.ariaExpanded = String(!folded);
    caution.textContent = notice;
    caution.hidden = folded || !notice;
    caution.classList.toggle("veil", veiled);
    view.drawn();
  });
});
