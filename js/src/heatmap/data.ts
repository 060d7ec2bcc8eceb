// What Python sends (views/attribution/heatmap.py), and that read as a table.
import { formatNumber } from "../shared/format";
import { typed } from "../shared/widget";

export interface Payload {
  output: string;
  /** The reference in words, and the name of a waterfall's first level. */
  reference: string;
  start: string;
  rows: string[];
  /** The class that each row is explained toward; empty if it is the same for all. */
  toward: string[];
  /** Most important first. A column is a position in this list. */
  features: string[];
  short_features: string[];
  categories: string[][];
  offsets: number[];
  /** A skewed column's axis is asinh(value / knee). */
  log_axes: (LogAxis | null)[];
  /** What the model took for a gap in each column, and how many gaps there are. */
  stand_ins: string[];
  imputed: number;
  /** Why the model is not to be trusted on some rows, by position. */
  doubts: Record<number, string>;
  values: DataView;
  inputs: DataView;
  /** For each row's waterfall: the columns that get a step, and the levels between steps. */
  leaders: DataView;
  levels: DataView;
  /** The name of a last step that the other columns share, if there is one. */
  rest: string[];
  limit: number;
  ramps: { light: string[]; dark: string[] };
  pushes: { up: string; down: string };
  strip: { title: string; colours: string[]; shades: DataView; values: DataView } & Key;
  orders: Record<string, DataView>;
  tree: { places: DataView; heights: DataView };
  note: string;
}

export interface LogAxis {
  knee: number;
  ticks: [at: number, label: string][];
}

interface Key {
  categories: string[];
  limits: [number, number];
  has_gaps: boolean;
}

export interface State {
  _data: Payload;
  /** The references that a kernel can switch between. */
  _references?: string[];
  reference: string;
  order: string;
  selected_sample: number | null;
  selected_feature: number | null;
  selected_rows: number[];
}

export type Table = ReturnType<typeof readTable>;

export function readTable(data: Payload) {
  const [height, width] = [data.rows.length, data.features.length];
  const values = typed(Float32Array, data.values);
  const inputs = typed(Float32Array, data.inputs);
  const leaders = typed(Int32Array, data.leaders);
  const shades = typed(Int32Array, data.strip.shades);
  const strip = typed(Float64Array, data.strip.values);
  const levels = typed(Float64Array, data.levels);
  const ofRow = (all: Int32Array | Float64Array, row: number) => [
    ...all.subarray((row * all.length) / height, ((row + 1) * all.length) / height),
  ];
  const input = (row: number, column: number) =>
    inputs[row * width + column] + data.offsets[column];
  return {
    data,
    height,
    width,
    values,
    input,
    value: (row: number, column: number) => values[row * width + column],
    inputText: (row: number, column: number) =>
      Number.isNaN(input(row, column))
        ? `${data.stand_ins[column]} (imputed)`
        : cellText(input(row, column), data.categories[column]),
    doubted: Object.keys(data.doubts).map(Number),
    doubtText: (row: number) => row in data.doubts && `Not trusted (${data.doubts[row]})`,
    leaders: (row: number) => ofRow(leaders, row),
    levels: (row: number) => ofRow(levels, row),
    colour: (row: number) => data.strip.colours[shades[row]],
    stripText: (row: number) =>
      `${data.strip.title}: ${cellText(strip[row], data.strip.categories)}`,
  };
}

function cellText(value: number, categories: string[]): string {
  if (Number.isNaN(value)) return "missing";
  // Seven digits are all that single precision holds.
  return categories[value] ?? formatNumber(Number(value.toPrecision(7)), 4);
}
