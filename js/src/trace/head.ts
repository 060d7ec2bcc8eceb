import { button, dropdown, fill, h } from "../shared/dom";
import type { View } from "../shared/widget";
import type { Scene, State } from "./scene";

/** The title, progress, run buttons and chart options. */
export function head(view: View<State>) {
  const title = h("span", { class: "mistic-title" });
  const status = h("span", { class: "mistic-note mistic-clip", role: "status" });
  const progress = h("progress", { max: 1, "aria-label": "Progress" });
  const failure = h("div", { class: "mistic mistic-error" });
  const actions = view
    .get("scene")
    .actions.map((label, index) =>
      button(label, () => view.send("act", { label }), { class: index === 0 && "mistic-primary" }),
    );
  const stop = button("Stop", () => view.send("stop"));
  const runs = dropdown("Run", (index) => view.send("run", { index }));
  const metric = dropdown("Metric", (index) =>
    view.send("set", { metric: view.get("scene").curve?.metrics[index] }),
  );
  const overlay = h("input", {
    type: "checkbox",
    onchange: () => view.send("set", { overlay: overlay.checked }),
  });
  const overlayField = h("label", { class: "mistic-field" }, overlay, "Overlay runs");
  const element = h(
    "div",
    { class: "mistic-head" },
    h(
      "div",
      { class: "mistic-toolbar" },
      title,
      progress,
      status,
      h("span", { class: "buttons" }, stop, ...actions),
    ),
    h("div", { class: "mistic-toolbar" }, metric.element, runs.element, overlayField),
    failure,
  );

  let wasStoppable = false;
  function update(scene: Scene): void {
    const { curve, status: run } = scene;
    title.textContent = curve?.title ?? "Selection";
    status.textContent = run.text.replace(`${curve?.title} took`, "Took");
    progress.hidden = !scene.busy;
    // Never indeterminate: that animation would take processor time from the fit.
    progress.value = run.fraction ?? 0;
    // A background run's failure is already on the error line.
    fill(failure, run.failure !== view.get("error") && run.failure);
    failure.hidden = !failure.textContent;

    const focused = [stop, ...actions].some((item) => item === document.activeElement);
    stop.hidden = !scene.stoppable;
    for (const action of actions) action.disabled = scene.busy;
    if (focused && wasStoppable !== scene.stoppable) (scene.stoppable ? stop : actions[0])?.focus();
    wasStoppable = scene.stoppable;

    metric.update(curve?.metricNames ?? [], curve?.metrics.indexOf(curve.metric) ?? -1);
    runs.update(scene.runs, scene.run ?? -1);
    overlay.checked = scene.overlay;
    overlayField.hidden = !scene.comparable;
  }
  return { element, update };
}
