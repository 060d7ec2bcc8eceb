// One small chart as SVG, in real pixels so that its text keeps its size at any width.
import { fill, h, svg } from "./dom";
import { explained } from "./terms";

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
  /** Numbers under the x axis's ticks: a row for each colour. */
  footer?: { title: string; rows: number[][] };
}

const MARGIN = { top: 6, right: 16, bottom: 36 };
const FOOTER_LINE = 15;

export interface Mark {
  x: number;
  y: number | null;
  colour: string;
}

/** The corners of a curve that keeps each height until the next x. */
export function stepped(x: number[], y: number[]): Pick<Line, "x" | "y"> {
  const twice = (values: number[]) => values.flatMap((value) => [value, value]);
  return { x: twice(x).slice(1), y: twice(y).slice(0, -1) };
}

/** `choose` hears of a press or a drag, in the chart's units. */
export function plot(
  chart: Chart,
  colours: string[],
  choose: (x: number, y: number, pixelsPerX: number, pixelsPerY: number) => void,
  tallest = 230,
) {
  const picture = svg("svg", { role: "img", "aria-label": chart.title });
  const element = h("figure", {}, h("figcaption", {}, explained(chart.title)), picture);
  const markers = svg("g", { class: "mistic-markers" });
  const left = 24 + 6.5 * Math.max(4, ...chart.y.ticks.map(([, text]) => text.length));
  let [width, height] = [1, 1];
  const along = ({ low, high }: Axis, value: number) => (value - low) / (high - low);
  const toX = (value: number) => left + along(chart.x, value) * width;
  const toY = (value: number) => MARGIN.top + (1 - along(chart.y, value)) * height;

  function point(event: PointerEvent): void {
    if (!event.buttons) return;
    const box = picture.getBoundingClientRect();
    const perX = width / (chart.x.high - chart.x.low);
    const perY = height / (chart.y.high - chart.y.low);
    const x = chart.x.low + (event.clientX - box.left - left) / perX;
    choose(x, chart.y.high - (event.clientY - box.top - MARGIN.top) / perY, perX, perY);
  }
  picture.onpointerdown = picture.onpointermove = point;

  function trace({ x, y, model, kind, label }: Line): SVGElement {
    const places = x.map((value, k) => [toX(value), toY(y[k])]);
    const group = svg("g", { class: `mistic-curve-${kind}`, color: colours[model] });
    if (kind !== "points") group.append(svg("path", { d: `M${places.join("L")}` }));
    if (kind === "points" || kind === "dotted")
      group.append(...places.map(([cx, cy]) => svg("circle", { cx, cy, r: 2.5 })));
    if (label) {
      // A falling guide is named where it nears the floor, and a level one at its start.
      const falling = y[0] > 0;
      const at = falling ? y.findIndex((value) => value < 0.3 * y[0]) : 0;
      const [px, py] = places[Math.max(at, 0)];
      const before = falling && px - left > 58;
      const anchor = { x: px + (before ? -6 : 6), "text-anchor": before ? "end" : "start" };
      group.append(svg("text", { ...anchor, y: py + (falling ? 4 : 12) }, label));
    }
    return group;
  }

  function footer(top: number): SVGElement[] {
    if (!chart.footer) return [];
    const rows = chart.footer.rows.flatMap((row, k) => {
      const y = top + FOOTER_LINE * (k + 1);
      const counts = row.map((count, tick) => {
        const place = { x: toX(chart.x.ticks[tick][0]), y, "text-anchor": "middle" };
        return svg("text", place, count.toLocaleString("en"));
      });
      return [svg("circle", { cx: 5, cy: y - 4, r: 4.5, fill: colours[k] }), ...counts];
    });
    return [svg("text", { x: 0, y: top }, chart.footer.title), ...rows];
  }

  function draw(): void {
    width = Math.max(element.clientWidth - left - MARGIN.right, 60);
    height = Math.min(width, tallest);
    const [right, bottom] = [left + width, MARGIN.top + height];
    const box = { x: left - 3, y: MARGIN.top - 3, width: width + 6, height: height + 6 };
    const middle = { "text-anchor": "middle" };
    const upright = `translate(11 ${MARGIN.top + height / 2}) rotate(-90)`;
    const below = MARGIN.bottom + FOOTER_LINE * (chart.footer?.rows.length ?? 0);
    picture.setAttribute("viewBox", `0 0 ${right + MARGIN.right} ${bottom + below}`);
    fill(
      picture,
      ...chart.x.ticks.flatMap(([value, text]) => [
        svg("line", { x1: toX(value), x2: toX(value), y1: MARGIN.top, y2: bottom }),
        svg("text", { x: toX(value), y: bottom + 15, ...middle }, text),
      ]),
      ...chart.y.ticks.flatMap(([value, text]) => [
        svg("line", { x1: left, x2: right, y1: toY(value), y2: toY(value) }),
        svg("text", { x: left - 6, y: toY(value) + 4, "text-anchor": "end" }, text),
      ]),
      svg("text", { x: left + width / 2, y: bottom + 31, ...middle }, chart.x.title),
      svg("text", { transform: upright, ...middle }, chart.y.title),
      ...footer(bottom + 31),
      chart.marker === "level" && markers,
      // A nested picture clips what falls outside the axes. Our own model is drawn on top.
      svg(
        "svg",
        { ...box, viewBox: Object.values(box).join(" ") },
        ...[...chart.lines].sort((a, b) => +!a.model - +!b.model).map(trace),
      ),
      chart.marker !== "level" && markers,
    );
  }

  /** Show points, or with no `y`, upright levels. */
  function mark(marks: Mark[]): void {
    fill(
      markers,
      ...marks.map(({ x, y, colour }) =>
        y === null
          ? svg("path", { d: `M${toX(x)},${MARGIN.top}v${height}` })
          : svg("circle", { cx: toX(x), cy: toY(y), r: 5, fill: colour }),
      ),
    );
  }
  return { chart, element, draw, mark };
}
