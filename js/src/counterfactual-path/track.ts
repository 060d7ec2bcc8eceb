// A slider whose track is a response curve, filled with the colour of what is predicted there.
import { assign, fill, h, svg } from "../shared/dom";
import type { Curve, State } from "./data";

/** The outputs at the bottom and the top of a track, and the one at which the prediction flips. */
export interface Extent {
  bottom: number;
  top: number;
  threshold: number;
}

export function extentOf(curves: Curve[], threshold: number, before?: Extent): Extent {
  const outputs = [threshold, ...curves.flatMap((curve) => curve.output)];
  if (before) outputs.push(before.bottom, before.top);
  return { bottom: Math.min(...outputs), top: Math.max(...outputs), threshold };
}

/** An output's depth in a track, in percent from its top. */
export function depth({ bottom, top }: Extent, output: number): number {
  return top > bottom ? 4 + (92 * (top - output)) / (top - bottom) : 50;
}

export function mark(kind: string, share: number): HTMLElement {
  return h("span", { class: `mistic-mark mistic-mark-${kind}`, style: `left:${100 * share}%` });
}

/** Cut a curve where its state changes. Points are [share of the width, output]. */
function runs({ output, state }: Curve, threshold: number) {
  const last = output.length - 1;
  const found = [{ state: state[0]!, points: [[0, output[0]!]] as [number, number][] }];
  for (let at = 1; at <= last; at++) {
    const [before, after] = [output[at - 1]!, output[at]!];
    if (state[at] !== state[at - 1]) {
      const crosses = before > threshold !== after > threshold;
      const part = crosses ? (threshold - before) / (after - before) : 0.5;
      const flip: [number, number] = [(at - 1 + part) / last, before + part * (after - before)];
      found.at(-1)!.points.push(flip);
      found.push({ state: state[at]!, points: [flip] });
    }
    found.at(-1)!.points.push([at / last, after]);
  }
  return found;
}

export function track(label: string, slide: (stop: number) => void) {
  const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" });
  const marks = h("div");
  const input = h("input", {
    type: "range",
    min: 0,
    "aria-label": label,
    oninput: () => slide(input.valueAsNumber),
  });
  const face = h("div", { class: "mistic-track-face", "aria-hidden": "true" }, plot, marks);

  function draw(curve: Curve, extent: Extent, states: State[], extras: HTMLElement[]): void {
    const base = depth(extent, extent.threshold);
    const parts = runs(curve, extent.threshold);
    const shapes = parts.flatMap(({ state, points }) => {
      const line = points.map(([share, y]) => `${100 * share},${depth(extent, y)}`).join(" ");
      const [first, last] = [100 * points[0]![0], 100 * points.at(-1)![0]];
      const { colour } = states[state]!;
      return [
        svg("polygon", { points: `${first},${base} ${line} ${last},${base}`, fill: colour }),
        svg("polyline", { points: line, stroke: colour }),
      ];
    });
    fill(plot, svg("line", { x1: 0, x2: 100, y1: base, y2: base }), ...shapes);
    fill(marks, ...parts.slice(1).map(({ points }) => mark("flip", points[0]![0])), ...extras);
  }

  /** Place the thumb. This fires no event, so showing a value never changes it. */
  function place(stop: number, steps: number, text: string, disabled: boolean): void {
    assign(input, { max: Math.max(steps, 1), "aria-valuetext": text, disabled });
    input.valueAsNumber = stop;
  }
  return { element: h("div", { class: "mistic-track" }, face, input), draw, place };
}
