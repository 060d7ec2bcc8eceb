// The scrolling, zooming grid: it lays the table out, and has it painted.
import { clamp, h, sizeCanvas } from "../shared/dom";
import { readTheme } from "../shared/theme";
import { typed } from "../shared/widget";
import { type CellImage, cellImage, rampPixels } from "./cells";
import type { Table } from "./data";
import { Axis, type Frame, ROOMY } from "./frame";
import { header } from "./header";
import * as paint from "./paint";

const TALLEST = 360;
const TREE = 64;

export class Grid {
  readonly canvas = h("canvas");
  private readonly sheet = h("div", {}, this.canvas);
  readonly scroller = h("div", { class: "mistic-heatmap-scroller" }, this.sheet);
  readonly header;
  table!: Table;
  frame!: Frame;
  zoom = 1;
  private order!: Int32Array;
  private places!: Int32Array;
  private clustered = false;
  private image?: CellImage & { key: string };

  constructor(open: (column: number) => void) {
    this.header = header(open);
  }

  /** Show a table. If its shape is as before, the zoom stays, and so does one row's place. */
  load(table: Table, order: string, selected: number | null): void {
    const alike = table.height === this.table?.height && table.width === this.table.width;
    const anchor = alike && this.zoom > 1 ? this.anchor(selected) : null;
    if (!alike) this.zoom = 1;
    this.table = table;
    this.order = typed(Int32Array, table.data.orders[order] ?? table.data.orders.input);
    this.places = new Int32Array(table.height);
    this.order.forEach((row, place) => (this.places[row] = place));
    this.clustered = order === "cluster";
    this.image = undefined;
    const { rows } = this.layOut();
    if (anchor) this.scroller.scrollTop = this.places[anchor.row] * rows.size - anchor.top;
  }

  /** The selected row if it is in sight, or else the middle one, with its distance from the top. */
  private anchor(selected: number | null): { row: number; top: number } {
    const { rows, order, places } = this.layOut();
    const { first, last } = rows.span;
    const inSight = selected !== null && first <= places[selected] && places[selected] < last;
    const row = inSight ? selected : order[rows.cellAt(rows.room / 2)];
    return { row, top: rows.start(places[row]) };
  }

  get deepestZoom(): number {
    const { rows, columns } = this.frame;
    return Math.max(1, ...[rows, columns].map((axis) => (ROOMY * axis.count) / axis.room));
  }

  /** Zoom, keeping still the point at these pixels from the cells' corner. */
  zoomBy(factor: number, x: number, y: number): void {
    const { rows, columns } = this.layOut();
    this.zoom = clamp(this.zoom * factor, 1, this.deepestZoom);
    const zoomed = this.layOut();
    this.scroller.scrollLeft = ((columns.scroll + x) / columns.size) * zoomed.columns.size - x;
    this.scroller.scrollTop = ((rows.scroll + y) / rows.size) * zoomed.rows.size - y;
  }

  /** What is painted at these pixels from the cells' corner. Left of the cells is no column. */
  cellAt(x: number, y: number): { row: number; column: number | null } {
    const { rows, columns, order, places } = this.frame;
    if (x >= 0 && this.image) {
      const { width, height } = this.image.canvas;
      const source = this.image.sources[rows.partAt(y, height) * width + columns.partAt(x, width)];
      return { row: Math.floor(source / this.table.width), column: source % this.table.width };
    }
    // A flag is taller than a thin row.
    const away = (row: number) => Math.abs(rows.start(places[row] + 0.5) - y);
    const near = x < -paint.STRIP + 4 ? this.table.doubted.filter((row) => away(row) < 4) : [];
    const line = (Math.floor(y * devicePixelRatio) + 0.5) / devicePixelRatio;
    const row = near.sort((one, other) => away(one) - away(other))[0] ?? order[rows.cellAt(line)];
    return { row, column: null };
  }

  reveal(row: number | null, column: number | null): void {
    const { rows, columns, places } = this.layOut();
    if (row !== null) this.scroller.scrollTop = rows.reveal(places[row]);
    if (column !== null) this.scroller.scrollLeft = columns.reveal(column);
  }

  draw(chosen: paint.Selection): void {
    const { table, canvas } = this;
    const frame = this.layOut();
    const { rows, columns } = frame;
    if (columns.room < 1) return;
    const theme = readTheme(canvas);
    const key = JSON.stringify([rows.span, columns.span, theme.dark]);
    if (this.image?.key !== key) {
      const ramp = rampPixels(table.data.ramps[theme.dark ? "dark" : "light"]);
      this.image = { key, ...cellImage(table, frame.order, rows.span, columns.span, ramp) };
    }
    const context = sizeCanvas(canvas, frame.left + columns.room, rows.room);
    paint.paintCells(context, this.image.canvas, frame, theme);
    if (table.data.imputed) paint.paintImputed(context, this.image, table, frame, theme);
    paint.paintFlags(context, table, frame, theme);
    paint.paintStrip(context, table, frame);
    paint.paintLabels(context, table, frame, chosen.selected_sample, theme);
    if (frame.tree) paint.paintTree(context, table, frame, theme);
    paint.paintSelection(context, frame, chosen, theme);
    const widest = this.widest(table.data.short_features);
    this.header.update(table, frame, widest, chosen.selected_feature);
    canvas.dataset.cellsFrom = String(frame.left);
  }

  private layOut(): Frame {
    const { table, scroller, sheet, zoom, order, places } = this;
    const tree = this.clustered ? TREE : 0;
    const labels = clamp(this.widest(table.data.rows) + 4, 16, 110);
    const flags = table.doubted.length ? paint.FLAGS : 0;
    const left = tree + labels + flags + paint.STRIP;
    const height = Math.min(TALLEST, table.height * 24);
    const rows = new Axis(table.height, height, zoom);
    // The scroll bars come first, because they take from the room.
    scroller.style.overflowY = rows.length > height + 0.5 ? "scroll" : "hidden";
    const columns = new Axis(table.width, scroller.clientWidth - left, zoom);
    scroller.style.overflowX = columns.length > columns.room + 0.5 ? "scroll" : "hidden";
    scroller.style.height = `${height + scroller.offsetHeight - scroller.clientHeight}px`;
    sheet.style.width = `${left + columns.length}px`;
    sheet.style.height = `${rows.length}px`;
    [rows.scroll, columns.scroll] = [scroller.scrollTop, scroller.scrollLeft];
    return (this.frame = { rows, columns, tree, labels, flags, left, order, places });
  }

  /** The width of the label with the most letters, in bold, as it is when selected. */
  private widest(labels: string[]): number {
    const context = this.canvas.getContext("2d")!;
    context.font = `700 ${paint.LABEL_SIZE}px ${readTheme(this.canvas).font}`;
    const longest = labels.reduce((most, label) => (label.length > most.length ? label : most));
    return Math.ceil(context.measureText(longest).width);
  }
}
