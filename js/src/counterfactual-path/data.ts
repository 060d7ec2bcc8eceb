// What Python computes for the sliders (views/counterfactual/what_if.py), and how to read between its points.
import { clamp } from "../shared/dom";
import { formatNumber } from "../shared/format";

/** A class, or a side of a regression's target. */
export interface State {
  name: string;
  colour: string;
}

/** The model's answers at evenly spaced points. `probability` is empty if it has none. */
export interface Curve {
  output: number[];
  probability: number[];
  state: number[];
  distance: number[];
}

export interface Reading {
  output: number;
  probability: number | undefined;
  state: number;
  distance: number;
}

export interface Gauge {
  output: string;
  probability: string | null;
  regression: boolean;
  threshold: number;
}

export interface Path extends Curve {
  gauge: Gauge;
  label: string;
  status: "found" | "not found" | "already there";
}

/** A feature's control. A category travels as its position in `options`, and a gap as null. */
export interface Dial {
  name: string;
  options: string[];
  low: number;
  high: number;
  steps: number;
  whole: boolean;
  digits: number;
}

export interface Move {
  from: number | null;
  to: number | null;
}

export type Change = Dial & Move & { size: number };

export interface Paths {
  states: State[];
  rows: (Path & { changes: Change[] })[];
}

/** Interpolate a curve at a share of its length. */
export function readAt(curve: Curve, share: number, threshold: number): Reading {
  const place = clamp(share, 0, 1) * (curve.output.length - 1);
  const [left, right] = [Math.floor(place), Math.ceil(place)];
  const blend = (values: number[]) =>
    values[left]! + (place - left) * (values[right]! - values[left]!);
  const output = blend(curve.output);
  const nearer = Math.round(place);
  const sameSide = curve.output[nearer]! > threshold === output > threshold;
  return {
    output,
    distance: blend(curve.distance),
    probability: curve.probability.length ? blend(curve.probability) : undefined,
    state: curve.state[sameSide ? nearer : left + right - nearer]!,
  };
}

/** A feature's value at a share of the way to the counterfactual. */
export function valueAlong(dial: Dial, { from, to }: Move, share: number): number | null {
  if (from === null || to === null || from === to || share === 0) return from;
  if (dial.options.length || share === 1) return share < 0.5 ? from : to;
  const value = from + share * (to - from);
  return dial.whole ? Math.round(value) : value;
}

export function formatCell(dial: Dial, value: number | null): string {
  if (value === null) return "missing";
  return dial.options.length ? dial.options[value]! : formatNumber(value, dial.digits);
}
