// The explorer's traits, as views/counterfactual/explorer.py fills them.
import type { Curve, Path, State } from "../counterfactual-path/data";
import type { Chart } from "../shared/plot";

/** A feature's control. A category travels as its position in `options`, and a gap as null. */
export interface Dial {
  name: string;
  options: string[];
  ordered: boolean;
  stops: number[];
  digits: number;
  ticks: { stop: number; text: string }[];
  value: number | null;
  curve: Curve;
}

export type Direction = "increase" | "decrease" | null;

/**
 * What a feature's slider keeps while it moves. `steps` is its value along the path, if it
 * changes. `allowed` holds two ends, or some categories.
 */
export interface Marks {
  from: number | null;
  steps: number[];
  change: string;
  /** What the model takes for a missing value. */
  fill: number;
  fillText: string;
  locked: boolean;
  allowed: (number | null)[] | null;
  direction: Direction;
}

/** A survival curve. `target` is the height to reach at the horizon. */
export interface Outlook extends Chart {
  horizon: number;
  target: number | null;
}

export interface Traits {
  _about: { rows: number; labels: string[]; states: State[]; features: number; shown: number };
  _scene: {
    row: number;
    path: Path;
    features: Marks[];
    maxChanges: number | null;
    target: { state: number | null; number: number | null };
    plausible: boolean;
    alternatives: number;
    answers: string[];
    chosen: number;
  };
  _answer: {
    here: Curve;
    outlook: Outlook | null;
    members: number[];
    warning: string;
    features: Dial[];
    position: number | null;
  };
  _marked: number;
  _receipt: string;
  error: string;
}

/** Where a number lies among rising stops: 2.5 is half way from the third to the fourth. */
export function placeOf(stops: number[], value: number): number {
  const next = stops.findIndex((stop) => stop > value);
  if (next <= 0) return next ? stops.length - 1 : 0;
  return next - (stops[next]! - value) / (stops[next]! - stops[next - 1]!);
}
