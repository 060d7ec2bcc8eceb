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
  key: string;
  title: string;
  caveat: string;
  x: number[];
  y: (number | null)[];
  paths: string[];
  notes: string[][];
  chosen: number | null;
  flag: { x: number; text: string } | null;
  /** `barred` says why the point cannot be adopted. */
  detail: { index: number | null; lines: string[]; parameters: string; barred: string };
  map: Membership | null;
  temperature: { y: number[]; last: string } | null;
}

export interface Scene {
  status: { state: string; text: string; fraction: number | null; failure: string };
  busy: boolean;
  stoppable: boolean;
  actions: string[];
  question: { text: string; answers: string[] } | null;
  warnings: string[];
  assessed: { text: string; caution: string } | null;
  /** The model's panel, where the curve in front does not mark it. */
  holds: string;
  metrics?: { keys: string[]; names: string[]; shown: string };
  runs: string[];
  run?: number;
  overlay: boolean;
  comparable?: boolean;
  adoptable?: boolean;
  shuffleable?: boolean;
  selected: number | null;
  chart: ChartScene;
  curve: Curve | null;
}

export interface State {
  scene: Scene;
  error: string;
}

export const pointsOn = ({ paths }: Curve, path: string) =>
  paths.flatMap((own, index) => (own === path ? [index] : []));

/** The path that the membership map shows: that of the point in the detail card. */
export const shownPath = ({ paths, detail }: Curve) => paths[detail.index ?? 0];
