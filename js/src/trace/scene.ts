// What widgets/trace.py and views/trace/scene.py send. Positions are shares of the axes.
import type { ChartScene } from "../shared/chart";

export interface Membership {
  names: string[];
  /** For each feature, a "1" at every point whose panel holds it. */
  rows: string[];
  total: number;
  selected: string | null;
}

export interface Curve {
  title: string;
  caveat: string;
  metrics: string[];
  metricNames: string[];
  metric: string;
  x: number[];
  y: (number | null)[];
  notes: string[][];
  chosen: number | null;
  flags: { x: number; text: string }[];
  detail: { index: number; lines: string[]; parameters: string };
  map: Membership | null;
  temperature: { y: number[]; last: string } | null;
}

export interface Scene {
  status: { state: string; text: string; fraction: number | null; failure: string };
  busy: boolean;
  stoppable: boolean;
  actions: string[];
  runs: string[];
  run?: number;
  overlay: boolean;
  comparable?: boolean;
  adoptable?: boolean;
  selected: number | null;
  chart: ChartScene;
  curve: Curve | null;
}

export interface State {
  scene: Scene;
  error: string;
}
