import { button, dropdown, fill, h, keepingFocus } from "../shared/dom";
import type { View } from "../shared/widget";
import type { Scene, State } from "./scene";

/** The title, progress, run buttons and chart options. */
export function head(view: View<State>) {
  const title = h("span", { class: "mistic-title" });
  const status = h("span", { class: "mistic-note mistic-clip", role: "status" });
  const progress = h("progress", { max: 1, "aria-label": "Progress" });
  const failure = h("div", { class: "mistic mistic-error" });
  const act = (label: string, primary: boolean) =>
    h(
      "button",
      {
        type: "button",
        class: primary && "mistic-primary",
        // The second click of a double-click would start a quick run again.
        onclick: ({ detail }) =>
          detail < 2 && !view.get("scene").busy && view.send("act", { label }),
      },
      label,
    );
  const actions = h("span", { class: "buttons" });
  const stop = button("Stop", () => view.send("stop"));
  const question = h("div", { class: "mistic-card mistic-toolbar question", role: "group" });
  const warnings = h("div");
  const runs = dropdown("Run", (index) => view.send("run", { index }));
  const metric = dropdown("Metric", (index) =>
    view.send("metric", { metric: view.get("scene").metrics?.keys[index] }),
  );
  const overlay = h("input", {
    type: "checkbox",
    onchange: () => view.send("set", { overlay: overlay.checked }),
  });
  const overlayField = h("label", { class: "mistic-field" }, overlay, "Overlay runs");
  const chance = button("Show chance", () => view.send("chance"), {
    title: "Repeat the search on shuffled targets, and draw the scores that they reach.",
  });
  const element = h(
    "div",
    { class: "mistic-head" },
    h(
      "div",
      { class: "mistic-toolbar" },
      title,
      progress,
      status,
      h("span", { class: "buttons" }, stop, actions),
    ),
    question,
    failure,
    warnings,
    h("div", { class: "mistic-toolbar" }, metric.element, runs.element, overlayField, chance),
  );

  let [offered, asked] = ["", ""];
  function update(scene: Scene): void {
    const { curve, status: run } = scene;
    title.textContent = curve?.title ?? "Selection";
    status.textContent = status.title = run.text;
    progress.hidden = !scene.busy;
    // Never indeterminate: that animation would take processor time from the fit.
    progress.value = run.fraction ?? 0;
    // A background run's failure is already on the error line.
    fill(failure, run.failure !== view.get("error") && run.failure);
    failure.hidden = !failure.textContent;

    fill(warnings, ...scene.warnings.map((text) => h("div", { class: "mistic-warning" }, text)));

    keepingFocus(
      element,
      () => actions.firstElementChild,
      () => {
        stop.hidden = !scene.stoppable;
        chance.hidden = !scene.shuffleable || scene.busy;
        if (offered !== (offered = JSON.stringify(scene.actions)))
          fill(actions, ...scene.actions.map((label, index) => act(label, index === 0)));
        // Not `disabled`, which would drop the focus.
        for (const action of actions.children) action.ariaDisabled = String(scene.busy);
        question.hidden = !scene.question;
        if (asked !== (asked = JSON.stringify(scene.question)))
          fill(
            question,
            h("div", {}, scene.question?.text),
            ...(scene.question?.answers ?? []).map((label) => act(label, false)),
            button("Cancel", () => view.send("set", { _asking: false })),
          );
      },
    );

    const { keys = [], names = [], shown = "" } = scene.metrics ?? {};
    metric.update(names, keys.indexOf(shown));
    runs.update(scene.runs, scene.run ?? -1);
    overlay.checked = scene.overlay;
    overlayField.hidden = !scene.comparable;
  }
  return { element, update };
}
