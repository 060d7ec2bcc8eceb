import type { Reading, State } from "../counterfactual-path/data";
import { figure, figures, pathSlider, swatch } from "../counterfactual-path/readout";
import { type Extent, extentOf } from "../counterfactual-path/track";
import { button, disable, fill, h } from "../shared/dom";
import { formatNumber } from "../shared/format";
import { oncePerFrame } from "../shared/throttle";
import { defineWidget, type View } from "../shared/widget";
import type { Traits } from "./data";
import { requests } from "./moves";
import { outlook } from "./outlook";
import { featureRow } from "./row";
import { answerPicker, rowPicker, searchSettings } from "./toolbar";

function agreement(members: number[], now: Reading | null, regression: boolean) {
  if (!members.length) return null;
  if (!now) return figure("members", `Members ${regression ? "predict" : "agree"}`, "…");
  if (!regression) {
    const count = members.filter((state) => state === now.state).length;
    return figure("members", "Members agree", `${count} of ${members.length}`);
  }
  const ends = [Math.min(...members), Math.max(...members)].map((end) => formatNumber(end, 4));
  return figure("members", "Members predict", ends.join(" to "));
}

function legend(states: State[], shown: number, features: number): HTMLElement {
  const key = (kind: string, text: string) =>
    h("span", {}, h("span", { class: `mistic-key mistic-key-${kind}` }), text);
  return h(
    "div",
    { class: "mistic-toolbar mistic-note" },
    key("observed", "observed"),
    key("goal", "counterfactual"),
    key("flip", "prediction flips"),
    h("span", { class: "mistic-spacer" }),
    ...states.map((state) => h("span", { class: "mistic-clip" }, swatch(state), state.name)),
    shown < features && h("span", {}, `The ${shown} strongest of ${features} features are shown.`),
  );
}

function explorer(view: View<Traits>): void {
  const { states, features, shown } = view.get("_about");
  const repaint = oncePerFrame(paint);
  const moves = requests(view, repaint);
  const picker = rowPicker(view, moves.ask);
  const answers = answerPicker(view, moves.ask);
  const settings = searchSettings(view, moves.ask);
  const path = pathSlider(moves.walk);
  const readout = h("div", { class: "mistic-figures" });
  const warning = h("div", { class: "mistic-doubt", role: "note" });
  const list = h("div", { class: "mistic-features" });
  const solve = button("Solve", () => moves.walk(view.get("_scene").path.output.length - 1), {
    class: "mistic-primary",
    title: "Move the sliders to the counterfactual",
  });
  const reset = button("Reset", () => moves.walk(0), { title: "Return to the observed row" });
  const bounds = button(
    "Bounds",
    () => bounds.setAttribute("aria-pressed", String(list.classList.toggle("mistic-bounding"))),
    { "aria-pressed": "false", title: "Limit where the counterfactual may go" },
  );
  const survival = outlook(states, view.signal);
  const spacer = () => h("span", { class: "mistic-spacer" });
  fill(
    view.root,
    h("div", { class: "mistic-toolbar" }, picker.element, spacer(), bounds, reset, solve),
    h(
      "div",
      { class: "mistic-card" },
      readout,
      warning,
      survival.element,
      path.element,
      answers.element,
    ),
    h("div", { class: "mistic-toolbar" }, ...settings.elements),
    list,
    legend(states, shown, features),
  );

  let rows: ReturnType<typeof featureRow>[] = [];
  let layout = "";
  let drawn: Partial<Pick<Traits, "_scene" | "_answer">> = {};
  let wasWaiting = false;
  let extent: Extent | undefined;

  function redraw(scene: Traits["_scene"], answer: Traits["_answer"]): void {
    // Rows are rebuilt only for a new category, since that would end a drag and lose the focus.
    if (layout !== (layout = JSON.stringify(answer.features.map((dial) => dial.options)))) {
      rows = answer.features.map((dial, slider) =>
        featureRow(dial, scene.features[slider]!, {
          set: (value) => moves.set(slider, value),
          lock: (locked) => moves.ask("lock", { slider, locked }),
          bound: (allowed) => moves.ask("bound", { slider, allowed }),
          direct: (direction) => moves.ask("direction", { slider, direction }),
          end: (upper, value) => moves.ask("end", { slider, upper, value }),
        }),
      );
      fill(list, ...rows.map((row) => row.element));
    }
    // The curves share one height scale, which only grows until the next search.
    const curves = answer.features.map((dial) => dial.curve);
    const before = drawn._scene === scene ? extent : undefined;
    extent = extentOf(curves, scene.path.gauge.threshold, before);
    rows.forEach((row, at) => row.draw(answer.features[at]!, scene.features[at]!, extent!, states));
    if (!before || !moves.waiting()) picker.update();
    settings.update();
    answers.update();
    survival.draw(answer.outlook);
    disable(solve, Boolean(scene.path.notice));
  }

  function paint(): void {
    const [scene, answer] = [view.get("_scene"), view.get("_answer")];
    // Once all is answered, every control goes back to what Python holds, even after a refusal.
    const settled = wasWaiting && !moves.waiting();
    if (settled || drawn._scene !== scene || drawn._answer !== answer) redraw(scene, answer);
    [drawn, wasWaiting] = [{ _scene: scene, _answer: answer }, moves.waiting()];
    const { values, step, reading } = moves.present();
    const { gauge } = scene.path;
    const members = agreement(answer.members, reading, gauge.regression);
    view.root.setAttribute("aria-busy", String(moves.waiting()));
    fill(warning, answer.warning);
    fill(readout, ...figures(gauge, states, reading), members);
    path.update(scene.path, states, step);
    rows.forEach((row, at) => {
      row.show(values[at] ?? null);
      row.element.classList.toggle("mistic-marked", at === view.get("_marked"));
    });
    view.drawn();
  }

  view.watch(["_scene", "_answer", "_marked"], repaint);
}

export default defineWidget<Traits>("explorer", explorer);
