// What views/performance.py sends, and the counts at one stop of the slider.
import { formatPercent } from "../shared/format";
import type { Chart } from "../shared/plot";

/** Each model's main score and errors, under the names in `metrics`. */
export interface Headline {
  title: string;
  metrics: string[];
  scores: { values: string[]; lead: string }[];
}

export interface Tally {
  cases: number;
  others: number;
  /** By model. One that the slider cannot move has only `assessed`. */
  counts: { hits: number[]; alarms: number[]; assessed: [number, number] }[];
}

/** One class against the rest. */
export interface Cut extends Tally {
  name: string;
  other: string;
  rates: [string, string];
  caption: string;
  levels: number[];
  texts: string[];
  start: number;
  /** Whether the predictions as assessed follow a threshold, which is then at `start`. */
  thresholded: boolean;
  /** This class's own, where the scene's is a mean over classes. */
  headline: Headline | null;
  origin: string;
  /** How each of the four rates was reckoned, and why that parts them from the counts. */
  bases: string[];
  reckoning: string;
  /** What rates are taken from, where weights, batches or a prevalence part them from counts. */
  weighed: Tally | null;
  charts: Chart[];
}

/** A share; null where follow-up does not reach. */
export type Thousandths = number | null;

/** Low and high risk at one cut-off. Curves are by time, and the other shares by horizon. */
export interface Split {
  survival: Thousandths[][];
  low: Thousandths[][];
  high: Thousandths[][];
  atRisk: number[][];
  rows: number[];
  events: number[];
  predicted: Thousandths[][];
  sensitivity: Thousandths[];
  specificity: Thousandths[];
  ratio: string;
}

/** What views/prognosis.py sends. `start` and `horizon` are the stops that were assessed. */
export interface Prognosis {
  groups: { name: string; colour: string }[];
  chart: Chart;
  times: number[];
  levels: number[];
  start: number;
  assessed: Split;
  splits: Split[];
  /** Each has the cut-offs as risks by its own time, and each model's scores then. */
  horizons: { time: number; text: string; levels: number[]; scores: string[][]; charts: Chart[] }[];
  horizon: number;
  origin: string;
  warning: string;
}

export interface Scene extends Headline {
  note: string;
  /** Whose predictions these are, unless they are the model's own. */
  source: string;
  models: { name: string; colour: string }[];
  cuts: Cut[];
  prognosis: Prognosis | null;
  charts: Chart[];
}

export type Cell = "hits" | "misses" | "alarms" | "cleared";

export interface State {
  scene: Scene;
  threshold: number | null;
  horizon: number | null;
  cell: Cell | "low" | "high" | "";
  focus: number;
  picked: number | null;
  selectable: boolean;
  adoptable: boolean;
  /** Why the model cannot take a threshold from this view. */
  why_not: string;
  /** The model's present threshold. */
  adopted: number | null;
  /** The first few selected rows, in words. */
  named: string;
}

/** The stop nearest to a threshold; null stays null, for the predictions as assessed. */
export function stopOf(cut: Pick<Cut, "levels">, threshold: number | null): number | null {
  if (threshold === null) return null;
  const gaps = cut.levels.map((level) => Math.abs(level - threshold));
  return gaps.indexOf(Math.min(...gaps));
}

export function countsAt(
  cut: Tally,
  model: number,
  stop: number | null,
): Record<Cell, number> | null {
  const own = cut.counts[model];
  if (stop !== null && !own.hits.length) return null;
  const [hits, alarms] = stop === null ? own.assessed : [own.hits[stop], own.alarms[stop]];
  return { hits, alarms, misses: cut.cases - hits, cleared: cut.others - alarms };
}

/** One count's share of two, in percent. */
export function share(part: number, rest: number): string {
  if (!(part + rest)) return "undefined";
  return part && rest ? formatPercent(part / (part + rest)) : part ? "100%" : "0%";
}
