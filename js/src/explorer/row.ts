// One feature's line: its lock, its name and change, its control and its bounds.
import type { State } from "../counterfactual-path/data";
import type { Extent } from "../counterfactual-path/track";
import { assign, clippedName, dropdown, h, svg } from "../shared/dom";
import { type Actions, categoryControl, numberControl } from "./controls";
import type { Dial, Marks } from "./data";

const DIRECTIONS = [null, "increase", "decrease"] as const;

export function featureRow(
  first: Dial,
  marks: Marks,
  actions: Actions & { lock(locked: boolean): void },
) {
  const control = (first.options.length ? categoryControl : numberControl)(first, marks, actions);
  const shackle = svg("path", { fill: "none", stroke: "currentColor", "stroke-width": 1.6 });
  const body = svg("rect", { x: 2, y: 7, width: 10, height: 7, rx: 1.5, fill: "currentColor" });
  const lock = h(
    "button",
    {
      type: "button",
      class: "mistic-lock",
      title: "Keep this feature as observed",
      "aria-label": `Lock ${first.name}`,
      onclick: () => actions.lock(!marks.locked),
    },
    svg("svg", { viewBox: "0 0 16 16", width: 15, height: 15 }, shackle, body),
  );
  const change = h("div", { class: "mistic-note mistic-change" });
  const name = h("div", { class: "mistic-name" }, clippedName(first.name));
  control.bounds.classList.add("mistic-bounds");
  const way = dropdown(`${first.name} may go`, (at) => actions.direct(DIRECTIONS[at]!));
  way.select.classList.add("mistic-direction");
  const element = h(
    "div",
    { class: "mistic-feature", role: "group", "aria-label": first.name },
    lock,
    h("div", {}, name, change),
    control.plot,
    control.value,
    control.bounds,
    first.ordered && way.select,
  );

  function draw(dial: Dial, newMarks: Marks, extent: Extent, states: State[]): void {
    marks = newMarks;
    const constant = dial.stops.length === 1;
    const locked = marks.locked || constant;
    assign(lock, { "aria-pressed": String(locked), disabled: constant });
    assign(shackle, { d: locked ? "M4 7V5a3 3 0 0 1 6 0v2" : "M9 7V4a3 3 0 0 1 6 0v1" });
    change.title = change.textContent = marks.change;
    change.classList.toggle("mistic-changed", marks.steps.length > 0);
    way.update(["up or down", "only up", "only down"], DIRECTIONS.indexOf(marks.direction));
    control.draw(dial, marks, extent, states);
  }
  return { element, draw, show: control.show };
}
