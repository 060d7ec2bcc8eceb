// One feature's attribution against its value: a point for each row, in the strip's colours.
import { assign, fill, h, sizeCanvas } from "../shared/dom";
import { readTheme } from "../shared/theme";
import type { Table } from "./data";
import { fitText, LABEL_SIZE, type Selection } from "./paint";
import { along, type Ruler, ruler } from "./ticks";

const BOTTOM = 194;
const SLANT = Math.PI / 5;
const LONGEST = 150;
const GAPS = 52;

export function dependence(pick: (row: number) => void) {
  const title = h("div");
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
      h(
        "span",
        { class: "mistic-note" },
        ` attribution against value${table.data.log_axes[column] ? " (log-like axis)" : ""}`,
      ),
    );
    canvas.ariaLabel = `Attribution against ${name}`;
    const width = element.clientWidth;
    const context = canvas.getContext("2d")!;
    const theme = readTheme(canvas);
    const font = (context.font = `${LABEL_SIZE}px ${theme.font}`);
    const widest = ({ ticks }: Ruler) =>
      Math.max(0, ...ticks.map(([, label]) => context.measureText(label).width));

    const rows = [...table.data.rows.keys()].filter((row) => !isNaN(table.value(row, column)));
    const axis = table.data.log_axes[column];
    const inputs = rows.map((row) => along(axis, table.input(row, column)));
    const categories = table.data.categories[column];
    const up = ruler([0, ...rows.map((row) => table.value(row, column))], 5);
    const across = categories.length ? slots(categories) : ruler(inputs, width / 80);
    if (axis) across.ticks = axis.ticks.map(([at, label]) => [along(axis, at), label]);
    const right = width - (inputs.some(isNaN) ? GAPS : 8);
    // Names that do not fit side by side are slanted, and reach to the left.
    const pitch = (right - widest(up) - 8) / across.ticks.length;
    const slanted = categories.length > 0 && widest(across) + 6 > pitch;
    const reach = slanted ? Math.min(widest(across), LONGEST) : 0;
    const first = slanted ? Math.min(context.measureText(categories[0]).width, LONGEST) : 0;
    const left = Math.max(widest(up) + 8, first * Math.cos(SLANT) - pitch / 3);
    sizeCanvas(canvas, width, BOTTOM + 22 + reach * Math.sin(SLANT)).font = font;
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
    const every = slanted ? Math.ceil((20 * categories.length) / (right - left)) : 1;
    across.ticks.forEach(([at, label], index) => {
      if (index % every) return;
      context.fillRect(Math.round(x(at)), BOTTOM, 1, 4);
      const half = slanted ? 0 : context.measureText(label).width / 2;
      context.save();
      context.translate(Math.min(x(at), right + 8 - half), BOTTOM + (slanted ? 10 : 13));
      if (slanted) context.rotate(-SLANT);
      context.textAlign = slanted ? "right" : "center";
      context.fillText(fitText(context, label, LONGEST), 0, 0);
      context.restore();
    });
    if (right === width - GAPS) context.fillText("imputed", right + GAPS / 2 + 4, BOTTOM + 13);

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
