// One feature's attribution against its value: a point for each row, in the strip's colours.
import { assign, fill, h, sizeCanvas } from "../shared/dom";
import { readTheme } from "../shared/theme";
import type { Table } from "./data";
import { fitText, LABEL_SIZE, type Selection } from "./paint";
import { type Ruler, ruler } from "./ticks";

const HEIGHT = 216;
const BOTTOM = HEIGHT - 22;
const GAPS = 52;

export function dependence(pick: (row: number) => void) {
  const title = h("div", { class: "mistic-clip" });
  const canvas = h("canvas", { role: "img" });
  const element = h("section", { "aria-label": "Dependence plot" }, title, canvas);
  let points: { row: number; x: number; y: number }[] = [];

  assign(canvas, {
    onclick({ offsetX, offsetY }) {
      const reach = ({ x, y }: (typeof points)[0]) => Math.hypot(x - offsetX, y - offsetY);
      const near = points.filter((point) => reach(point) < 10);
      if (near.length) pick(near.sort((one, other) => reach(one) - reach(other))[0].row);
    },
  });

  function draw(table: Table, column: number, chosen: Selection): void {
    const name = table.data.features[column];
    fill(
      title,
      h("span", { class: "mistic-title", title: name }, table.data.short_features[column]),
      h("span", { class: "mistic-note" }, " attribution against value"),
    );
    canvas.ariaLabel = `Attribution against ${name}`;
    const width = element.clientWidth;
    const context = sizeCanvas(canvas, width, HEIGHT);
    const theme = readTheme(canvas);
    context.font = `${LABEL_SIZE}px ${theme.font}`;

    const rows = [...table.data.rows.keys()].filter((row) => !isNaN(table.value(row, column)));
    const inputs = rows.map((row) => table.input(row, column));
    const categories = table.data.categories[column];
    const up = ruler([0, ...rows.map((row) => table.value(row, column))], 5);
    const across = categories.length ? slots(categories) : ruler(inputs, width / 80);
    const left = Math.max(...up.ticks.map(([, label]) => context.measureText(label).width)) + 8;
    const right = width - (inputs.some(isNaN) ? GAPS : 8);
    const x = (value: number) => left + share(across, value) * (right - left);
    const y = (value: number) => BOTTOM - share(up, value) * (BOTTOM - 6);

    context.textBaseline = "middle";
    context.textAlign = "right";
    for (const [at, label] of up.ticks) {
      context.fillStyle = at === 0 ? theme.muted : theme.line;
      context.fillRect(left, Math.round(y(at)), width - left, 1);
      context.fillStyle = theme.muted;
      context.fillText(label, left - 6, y(at));
    }
    context.textAlign = "center";
    const room = (right - left) / across.ticks.length - 4;
    const every = Math.ceil(28 / (room + 4));
    across.ticks.forEach(([at, label], index) => {
      if (index % every) return;
      const text = categories.length ? fitText(context, label, room * every) : label;
      const half = context.measureText(text).width / 2;
      context.fillRect(Math.round(x(at)), BOTTOM, 1, 4);
      context.fillText(text, Math.min(x(at), right + 8 - half), BOTTOM + 13);
    });
    if (right === width - GAPS) context.fillText("missing", right + GAPS / 2 + 4, BOTTOM + 13);

    points = rows.map((row, index) => {
      const spread = ((row * 0.618034) % 1) - 0.5; // Even, and the same at every paint.
      const value = inputs[index] + (categories.length ? spread * 0.6 : 0);
      const place = isNaN(value) ? right + GAPS / 2 + 4 + spread * 24 : x(value);
      return { row, x: place, y: y(table.value(row, column)) };
    });
    const lit = new Set(chosen.selected_rows);
    const dot = (point: (typeof points)[0], radius: number) => {
      context.beginPath();
      context.arc(point.x, point.y, radius, 0, 2 * Math.PI);
    };
    for (const point of points) {
      context.globalAlpha = lit.size && !lit.has(point.row) ? 0.2 : 0.75;
      context.fillStyle = table.colour(point.row);
      dot(point, points.length > 1500 ? 1.3 : 2.6);
      context.fill();
    }
    const sample = points.find(({ row }) => row === chosen.selected_sample);
    if (!sample) return;
    Object.assign(context, { globalAlpha: 1, strokeStyle: theme.text, lineWidth: 2 });
    dot(sample, 5.5);
    context.stroke();
  }
  return { element, draw };
}

function slots(categories: string[]): Ruler {
  return { low: -0.5, high: categories.length - 0.5, ticks: [...categories.entries()] };
}

function share({ low, high }: Ruler, value: number): number {
  return (value - low) / (high - low);
}
