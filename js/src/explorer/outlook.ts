// A survival model's curve for the row, beside the dashed one that it had as observed.
import type { State } from "../counterfactual-path/data";
import { fill, h, onResize } from "../shared/dom";
import { type Mark, plot } from "../shared/plot";
import type { Outlook } from "./data";

const HEIGHT = 120;

export function outlook(states: State[], signal: AbortSignal) {
  const element = h("div", { class: "mistic-plots mistic-outlook", hidden: true });
  const colours = states.map(({ colour }) => colour);
  let shown: Outlook | null = null;

  function draw(chart: Outlook | null): void {
    element.hidden = !(shown = chart);
    if (!chart) return;
    const picture = plot(chart, colours, () => {}, HEIGHT);
    const marks: Mark[] = [{ x: chart.horizon, y: null, colour: "" }];
    if (chart.target !== null)
      marks.push({ x: chart.horizon, y: chart.target, colour: "var(--mistic-goal)" });
    fill(element, picture.element);
    picture.draw();
    picture.mark(marks);
  }
  onResize(element, () => draw(shown), signal);
  return { element, draw };
}
