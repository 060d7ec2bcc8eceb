// Where each cell lies at the present zoom and scroll. A "place" is a position in the row order.
import { clamp } from "../shared/dom";
import type { Span } from "./cells";

/** Zooming stops when a cell is this many pixels each way: room enough for its labels. */
export const ROOMY = 18;

/** One direction of the grid: `count` cells seen through a window of `room` pixels. */
export class Axis {
  readonly size: number;

  constructor(
    readonly count: number,
    readonly room: number,
    zoom: number,
    public scroll = 0,
  ) {
    this.size = Math.max(room / count, Math.min(ROOMY, (zoom * room) / count));
  }

  get length(): number {
    return this.count * this.size;
  }

  /** The pixel at which a cell starts. */
  start(cell: number): number {
    return cell * this.size - this.scroll;
  }

  cellAt(pixel: number): number {
    return clamp(Math.floor((pixel + this.scroll) / this.size), 0, this.count - 1);
  }

  get span(): Span {
    const [first, last] = [this.cellAt(0), this.cellAt(this.room - 0.01) + 1];
    return { first, last, pixels: (last - first) * this.size * devicePixelRatio };
  }

  /** The pixel at which one of `count` equal parts of the visible cells starts. */
  partStart(part: number, count: number): number {
    const { first, last } = this.span;
    return this.start(first + (part * (last - first)) / count);
  }

  /** The part that the screen shows at a pixel. */
  partAt(pixel: number, count: number): number {
    const middle = (Math.floor(pixel * devicePixelRatio) + 0.5) / devicePixelRatio;
    const [from, to] = [this.partStart(0, count), this.partStart(count, count)];
    return clamp(Math.floor(((middle - from) / (to - from)) * count), 0, count - 1);
  }

  /** The visible cells that get a label, if each label needs `pitch` pixels. */
  labelled(pitch: number): number[] {
    const every = Math.ceil(pitch / this.size);
    const { first, last } = this.span;
    const cells = [];
    for (let cell = Math.ceil(first / every) * every; cell < last; cell += every) cells.push(cell);
    return cells;
  }

  /** The smallest change of scroll that shows a cell. */
  reveal(cell: number): number {
    return clamp(this.scroll, (cell + 1) * this.size - this.room, cell * this.size);
  }
}

export interface Frame {
  rows: Axis;
  columns: Axis;
  /** Widths of what stands left of the cells, and their sum. */
  tree: number;
  labels: number;
  flags: number;
  left: number;
  /** The row at each place, and each row's place. */
  order: Int32Array;
  places: Int32Array;
}
