// One small chart as SVG, in real pixels so that its text keeps its size at any width.
import { fill, h, svg } from "../shared/dom";
import { explained } from "../shared/terms";
import type { Axis, Chart, Line } from "./data";

const MARGIN = { top: 6, right: 10, bottom: 36 };

export interface Mark {
  x: number;
  y: number | null;
  colour: string;
}

/** `choose` hears of a press or a drag, in the chart's units. */
export function plot(
  chart: Chart,
  colours: string[],
  choose: (x: number, y: number, pixelsPerX: number, pixelsPerY: number) => void,
) {
  const picture = svg("svg", { role: "img", "aria-label": chart.title });
  const element = h("figure", {}, h("figcaption", {}, explained(chart.title)), picture);
  const markers = svg("g", { class: "mistic-markers" });
  const left = 24 + 6.5 * Math.max(3, ...chart.y.ticks.map(([, text]) => text.length));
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

  function draw(): void {
    width = Math.max(element.clientWidth - left - MARGIN.right, 60);
    height = Math.min(width, 230);
    const [right, bottom] = [left + width, MARGIN.top + height];
    const box = { x: left - 3, y: MARGIN.top - 3, width: width + 6, height: height + 6 };
    const middle = { "text-anchor": "middle" };
    const upright = `translate(11 ${MARGIN.top + height / 2}) rotate(-90)`;
    picture.setAttribute("viewBox", `0 0 ${right + MARGIN.right} ${bottom + MARGIN.bottom}`);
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
