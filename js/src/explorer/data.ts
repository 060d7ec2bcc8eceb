// The explorer's traits, as views/counterfactual/explorer.py fills them.
import type { Curve, Dial, Move, Path, State } from "../counterfactual-path/data";

/** What a feature's slider keeps while it moves. `allowed` holds two ends, or some categories. */
export interface Marks extends Move {
  typical: number;
  locked: boolean;
  allowed: (number | null)[] | null;
}

export interface LiveDial extends Dial {
  value: number | null;
  curve: Curve;
}

export interface Traits {
  _about: { rows: number; labels: string[]; states: State[]; features: number; shown: number };
  _scene: {
    row: number;
    path: Path;
    features: Marks[];
    maxChanges: number | null;
    target: { state: number | null; number: number | null };
  };
  _answer: {
    here: Curve;
    members: number[];
    features: LiveDial[];
    position: number | null;
  };
  _marked: number;
  _receipt: string;
  error: string;
}

/** Where a value lies along its control, from 0 to 1. */
export function shareOf(dial: Dial, value: number): number {
  if (dial.options.length) return value / Math.max(dial.options.length - 1, 1);
  return dial.high > dial.low ? (value - dial.low) / (dial.high - dial.low) : 0.5;
}
