// What Python sends (views/heatmap.py), and that read as a table.
import { formatNumber } from "../shared/format";
import { typed } from "../shared/widget";

export interface Payload {
  output: string;
  rows: string[];
  /** The class that each row is explained toward; empty if it is the same for all. */
  toward: string[];
  /** Most important first. A column is a position in this list. */
  features: string[];
  short_features: string[];
  categories: string[][];
  offsets: number[];
  values: DataView;
  inputs: DataView;
  outputs: DataView;
  baselines: DataView;
  leaders: DataView;
  limit: number;
  ramps: { light: string[]; dark: string[] };
  pushes: { up: string; down: string };
  strip: { title: string; colours: string[]; shades: DataView; values: DataView } & Key;
  orders: Record<string, DataView>;
  tree: { places: DataView; heights: DataView };
  note: string;
}

interface Key {
  categories: string[];
  limits: [number, number];
  has_gaps: boolean;
}

export interface State {
  _data: Payload;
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
  const steps = leaders.length / height;
  const input = (row: number, column: number) =>
    inputs[row * width + column] + data.offsets[column];
  return {
    data,
    height,
    width,
    values,
    input,
    outputs: typed(Float64Array, data.outputs),
    baselines: typed(Float64Array, data.baselines),
    value: (row: number, column: number) => values[row * width + column],
    inputText: (row: number, column: number) =>
      cellText(input(row, column), data.categories[column]),
    leaders: (row: number) => leaders.subarray(row * steps, (row + 1) * steps),
    colour: (row: number) => data.strip.colours[shades[row]],
    stripText: (row: number) =>
      `${data.strip.title}: ${cellText(strip[row], data.strip.categories)}`,
  };
}

function cellText(value: number, categories: string[]): string {
  if (Number.isNaN(value)) return "missing";
  // Seven digits are all that single precision holds.
  return categories[value] ?? trimmed(Number(value.toPrecision(7)), 4);
}

/** A number without the zeros that only pad it to `digits`. */
export function trimmed(value: number, digits: number): string {
  return formatNumber(value, digits).replace(/\.0+(?=e|$)|(\.\d*?[1-9])0+(?=e|$)/, "$1");
}

export function signed(value: number): string {
  return (value > 0 ? "+" : "") + formatNumber(value);
}
