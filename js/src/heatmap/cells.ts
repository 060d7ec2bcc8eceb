// The visible cells as an image, with never more cells than the screen has pixels for.
import type { Table } from "./data";

/** The cells from `first` up to `last` along one axis, and the pixels that they get. */
export interface Span {
  first: number;
  last: number;
  pixels: number;
}

const SHADES = 255;

/** Spread a colour ramp over `SHADES` packed pixels; the middle one is zero. */
export function rampPixels(stops: string[]): Uint32Array {
  const context = new OffscreenCanvas(SHADES, 1).getContext("2d")!;
  const gradient = context.createLinearGradient(0, 0, SHADES, 0);
  stops.forEach((stop, index) => gradient.addColorStop(index / (stops.length - 1), stop));
  context.fillStyle = gradient;
  context.fillRect(0, 0, SHADES, 1);
  return new Uint32Array(context.getImageData(0, 0, SHADES, 1).data.buffer);
}

export interface CellImage {
  canvas: OffscreenCanvas;
  /** For each pixel, the position in the table's values of the cell that it shows. */
  sources: Int32Array;
}

/** Of cells that share a pixel the strongest shows: a mean would cancel out to grey. */
export function cellImage(
  table: Table,
  order: Int32Array,
  rows: Span,
  columns: Span,
  ramp: Uint32Array,
): CellImage {
  const [rowCount, columnCount] = [rows.last - rows.first, columns.last - columns.first];
  const height = Math.min(rowCount, Math.ceil(rows.pixels));
  const width = Math.min(columnCount, Math.ceil(columns.pixels));
  const strongest = new Float32Array(width * height).fill(NaN);
  const sources = new Int32Array(width * height);
  const across = Int32Array.from({ length: columnCount }, (_, at) => (at * width) / columnCount);
  const { values } = table;
  for (let down = 0; down < rowCount; down++) {
    const line = Math.floor((down * height) / rowCount) * width;
    const start = order[rows.first + down] * table.width + columns.first;
    for (let at = 0; at < columnCount; at++) {
      const value = values[start + at];
      const held = strongest[line + across[at]];
      if (Math.abs(value) > Math.abs(held) || Number.isNaN(held)) {
        strongest[line + across[at]] = value;
        sources[line + across[at]] = start + at;
      }
    }
  }
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const middle = (SHADES - 1) / 2;
  for (let at = 0; at < pixels.length; at++)
    if (!Number.isNaN(strongest[at]))
      pixels[at] = ramp[Math.round(middle * (1 + strongest[at] / table.data.limit))];
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d")!.putImageData(image, 0, 0);
  return { canvas, sources };
}
