// What views/performance.py sends, and the counts at one stop of the slider.
import { formatPercent } from "../shared/format";

export interface Axis {
  title: string;
  low: number;
  high: number;
  ticks: [number, string][];
}

export interface Line {
  x: number[];
  y: number[];
  /** A position in the scene's models; -1 for a guide. */
  model: number;
  kind: "line" | "dotted" | "points" | "band" | "guide";
  label: string;
}

export interface Chart {
  title: string;
  x: Axis;
  y: Axis;
  lines: Line[];
  /** How the threshold shows: as each model's point, or as a level on the x axis. */
  marker: "" | "point" | "level";
}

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
  /** What rates are taken from, where weights, batches or a prevalence part them from counts. */
  weighed: Tally | null;
  charts: Chart[];
}

export interface Scene extends Headline {
  note: string;
  /** Whose predictions these are, unless they are the model's own. */
  source: string;
  models: { name: string; colour: string }[];
  cuts: Cut[];
  charts: Chart[];
}

export type Cell = "hits" | "misses" | "alarms" | "cleared";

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
