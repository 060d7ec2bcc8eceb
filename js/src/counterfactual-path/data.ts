// What Python computes for the sliders (views/counterfactual/). A slider stops only where Python
// has asked the model, so no number is ever estimated here.

/** A class, or a side of a regression's target. */
export interface State {
  name: string;
  colour: string;
}

/** The model's answers at a slider's stops. `probability` is empty if it has none. */
export interface Curve {
  output: number[];
  probability: number[];
  /** Of three or more classes, the likeliest one apart from that of `probability`. */
  rival: number[];
  rivalProbability: number[];
  state: number[];
  distance: number[];
}

export interface Reading {
  output: number;
  probability: number | undefined;
  rival: number | undefined;
  rivalProbability: number | undefined;
  state: number;
  distance: number;
}

export interface Gauge {
  output: string;
  probability: string | null;
  regression: boolean;
  /** The caption of a target that is a chance by itself, and of no class. */
  target: string | null;
  /** Whether there are three or more classes, each with a probability. */
  several: boolean;
  threshold: number;
}

/** `notice` says why there is no path, and is empty if there is one. */
export interface Path extends Curve {
  gauge: Gauge;
  label: string;
  goal: string;
  notice: string;
  failed: boolean;
}

/** A feature that changes, with its cell at each step of the path. */
export interface Change {
  name: string;
  cells: string[];
  size: number;
}

export interface Paths {
  states: State[];
  rows: (Path & { changes: Change[]; warning: string })[];
}

export function readAt(curve: Curve, stop: number): Reading {
  return {
    output: curve.output[stop]!,
    probability: curve.probability[stop],
    rival: curve.rival[stop],
    rivalProbability: curve.rivalProbability[stop],
    state: curve.state[stop]!,
    distance: curve.distance[stop]!,
  };
}
