// One paint of the grid's canvas: tree, row labels, strip, cells and what is selected.
import { isPath } from "../shared/format";
import { clamp } from "../shared/dom";
import type { Theme } from "../shared/theme";
import { typed } from "../shared/widget";
import type { CellImage } from "./cells";
import type { State, Table } from "./data";
import type { Frame } from "./frame";

type Context = CanvasRenderingContext2D;
export type Selection = Pick<State, "selected_sample" | "selected_feature" | "selected_rows">;

export const STRIP = 18;
export const FLAGS = 10;
export const LABEL_SIZE = 11;

export function paintCells(context: Context, image: OffscreenCanvas, frame: Frame, theme: Theme) {
  const { rows, columns, left } = frame;
  const [down, across] = [rows.span, columns.span];
  context.save();
  context.beginPath();
  context.rect(left, 0, columns.room, rows.room);
  context.clip();
  context.imageSmoothingEnabled = false;
  context.drawImage(
    image,
    left + columns.start(across.first),
    rows.start(down.first),
    (across.last - across.first) * columns.size,
    (down.last - down.first) * rows.size,
  );
  context.fillStyle = theme.background;
  if (columns.size >= 12)
    for (const column of columns.labelled(1))
      context.fillRect(Math.round(left + columns.start(column)) - 1, 0, 1, rows.room);
  if (rows.size >= 12)
    for (const place of rows.labelled(1))
      context.fillRect(left, Math.round(rows.start(place)) - 1, columns.room, 1);
  context.restore();
}

/** Dot each painted cell whose value was a gap, where the columns have room for it. */
export function paintImputed(
  context: Context,
  { canvas, sources }: CellImage,
  table: Table,
  { rows, columns, left }: Frame,
  theme: Theme,
) {
  if (columns.size < 6) return;
  const { width, height } = canvas;
  const size = Math.min(3, (rows.partStart(1, height) - rows.partStart(0, height)) * 0.8);
  context.fillStyle = theme.text;
  sources.forEach((source, at) => {
    if (!Number.isNaN(table.input(Math.floor(source / table.width), source % table.width))) return;
    const x = columns.partStart((at % width) + 0.5, width);
    const y = rows.partStart(Math.floor(at / width) + 0.5, height);
    if (x > 1) context.fillRect(Math.round(left + x - 1.5), y - size / 2, 3, size);
  });
}

/** Point at each row that the model is not to be trusted on. */
export function paintFlags(context: Context, table: Table, frame: Frame, theme: Theme) {
  const x = frame.left - STRIP - FLAGS + 4;
  context.fillStyle = theme.warning;
  for (const row of table.doubted) {
    const y = frame.rows.start(frame.places[row] + 0.5);
    context.fill(new Path2D(`M${x} ${y - 4}l8 4l-8 4z`));
  }
}

export function paintStrip(context: Context, table: Table, { rows, left, order }: Frame) {
  const line = 1 / devicePixelRatio;
  for (let y = 0; y < rows.room; y += line) {
    context.fillStyle = table.colour(order[rows.cellAt(y + line / 2)]);
    context.fillRect(left - STRIP + 4, y, STRIP - 8, line);
  }
}

export function paintLabels(
  context: Context,
  table: Table,
  { rows, tree, labels, order, places }: Frame,
  sample: number | null,
  theme: Theme,
) {
  const middle = (place: number) => rows.start(place + 0.5);
  const write = (place: number, weight: number, colour: string) => {
    if (middle(place) < 0 || middle(place) > rows.room) return;
    context.font = `${weight} ${LABEL_SIZE}px ${theme.font}`;
    context.fillStyle = colour;
    const text = fitText(context, table.data.rows[order[place]], labels - 2);
    context.fillText(text, tree + labels, clamp(middle(place), 6, rows.room - 6));
  };
  context.textAlign = "right";
  context.textBaseline = "middle";
  const chosen = sample === null ? -Infinity : middle(places[sample]);
  for (const place of rows.labelled(rows.size >= 12 ? 1 : 24))
    if (Math.abs(middle(place) - chosen) > 11) write(place, 400, theme.muted);
  if (sample !== null) write(places[sample], 700, theme.text);
}

/** Cut text until it fits. */
export function fitText(context: Context, text: string, room: number): string {
  const letters = [...text];
  let kept = Math.min(letters.length, Math.floor(room / 2));
  let cut = text;
  while (kept > 2 && context.measureText(cut).width > room) {
    const tail = Math.floor(--kept * (isPath(text) ? 1 : 0.4));
    cut = [...letters.slice(0, kept - tail), "…", ...letters.slice(letters.length - tail)].join("");
  }
  return cut;
}

export function paintTree(context: Context, table: Table, { rows, tree }: Frame, theme: Theme) {
  const places = typed(Float32Array, table.data.tree.places);
  const heights = typed(Float32Array, table.data.tree.heights);
  context.beginPath();
  places.forEach((place, corner) => {
    const [x, y] = [1 + (tree - 4) * (1 - heights[corner]), rows.start(place)];
    if (corner % 4) context.lineTo(x, y);
    else context.moveTo(x, y);
  });
  context.strokeStyle = theme.muted;
  context.lineWidth = 0.75;
  context.stroke();
}

export function paintSelection(context: Context, frame: Frame, chosen: Selection, theme: Theme) {
  const { rows, columns, left, places } = frame;
  if (chosen.selected_rows.length) {
    const lit = new Uint8Array(Math.ceil(rows.room));
    for (const row of chosen.selected_rows) {
      const top = Math.round(rows.start(places[row]));
      const bottom = Math.max(top + 1, Math.round(rows.start(places[row] + 1)));
      lit.fill(1, Math.max(top, 0), Math.max(bottom, 0));
    }
    lit.forEach((isLit, y) => {
      context.globalAlpha = isLit ? 1 : 0.6;
      context.fillStyle = isLit ? theme.accent : theme.background;
      context.fillRect(isLit ? left - 3 : left, y, isLit ? 2 : columns.room, 1);
    });
    context.globalAlpha = 1;
  }
  if (chosen.selected_sample === null) return;
  const height = Math.max(rows.size, 4);
  const top = rows.start(places[chosen.selected_sample] + 0.5) - height / 2;
  context.strokeStyle = theme.text;
  context.lineWidth = 1;
  context.strokeRect(left - 0.5, top, columns.room, height);
  if (chosen.selected_feature === null) return;
  const start = columns.start(chosen.selected_feature);
  const [from, to] = [Math.max(start, 0), start + Math.max(columns.size, 2)];
  context.lineWidth = 2;
  if (to > from) context.strokeRect(left + from, top, to - from - 1, height);
}
