// A survival model's risk groups, with a slider for their cut-off and one for the horizon.
import { button, disable, fill, h, onResize } from "../shared/dom";
import { formatNumber, formatPercent } from "../shared/format";
import { type Chart, type Line, type Mark, plot, stepped } from "../shared/plot";
import { throttle } from "../shared/throttle";
import type { View } from "../shared/widget";
import { explained } from "../shared/terms";
import { adoption } from "./adoption";
import { type Prognosis, type Split, type State, stopOf, type Thousandths } from "./data";
import { modelTable } from "./tables";

const MOVED =
  "A cut-off that you choose here has seen these rows, so it flatters their separation a little.";
const CELLS = ["low", "high"] as const;

const percent = (share: number) => `${formatNumber(100 * share)}%`;

function written(thousandths: Thousandths): string {
  if (thousandths === null) return "unknown";
  return thousandths % 1000 ? formatPercent(thousandths / 1000) : `${thousandths / 10}%`;
}

function curves({ chart, times, groups }: Prognosis, split: Split): Chart {
  const lines = groups.flatMap((_, model): Line[] => {
    const [middle, low, high] = [split.survival, split.low, split.high].map((own) => {
      const known = own[model].filter((value) => value !== null).map((value) => value / 1000);
      return stepped(times.slice(0, known.length), known);
    });
    const [x, y] = [low.x.concat(high.x.reverse()), low.y.concat(high.y.reverse())];
    const band: Line = { x, y, model, kind: "band", label: "" };
    return x.length ? [band, { ...middle, model, kind: "line", label: "" }] : [];
  });
  return { ...chart, lines, footer: { title: "At risk", rows: split.atRisk } };
}

function slider(slide: (stop: number) => void) {
  const [caption, value] = [h("span"), h("output")];
  const input = h("input", { type: "range", min: 0, oninput: () => slide(input.valueAsNumber) });
  function show(words: string, text: string, stop: number, stops: number): void {
    caption.textContent = input.ariaLabel = words;
    value.textContent = input.ariaValueText = text;
    input.max = String(stops - 1);
    input.valueAsNumber = stop;
  }
  return { parts: [h("label", {}, caption, value), input], show };
}

export function prognosis(view: View<State>): void {
  const data = () => view.get("scene").prognosis!;
  const colours = () =>
    view.get("scene").models.map(({ colour }, k) => (k ? colour : "var(--mistic-accent)"));
  // The sliders draw at once, and Python hears of them at a pace that it can follow.
  let [threshold, horizon] = [view.get("threshold"), view.get("horizon") ?? null];
  const tell = throttle(() => view.set({ threshold, horizon }), 120);
  function move(level: number | null, time: number | null): void {
    [threshold, horizon] = [level, time];
    update();
    tell();
  }
  const level = () => threshold ?? data().levels[data().start];
  const nearestHorizon = (time: number | null) =>
    stopOf({ levels: data().horizons.map((each) => each.time) }, time) ?? data().horizon;

  const title = h("span", { class: "mistic-title" });
  const cutOff = slider((stop) => move(data().levels[stop], horizon));
  const clock = slider((stop) => move(threshold, data().horizons[stop].time));
  const reset = button("Reset", () => move(null, null), { title: "Show the groups as assessed" });
  const adopt = adoption(view, level);
  const origin = h("div", { class: "mistic-note" });
  const warning = h("div", { class: "mistic-warning", role: "note" });
  const survival = h("div", { class: "mistic-plots" });
  const summary = h("div", { class: "mistic-groups" });
  const charts = h("div", { class: "mistic-plots" });
  const models = h("div", { class: "mistic-models" });
  const named = h("div", { class: "mistic-named", role: "status" });
  const note = h("p", { class: "mistic-note" });
  // These buttons outlive updates, so that they keep the focus.
  const pickers = data().groups.map(({ name, colour }, k) => {
    const press = () => view.set({ cell: view.get("cell") === CELLS[k] ? "" : CELLS[k] });
    const swatch = h("span", { class: "mistic-swatch", style: `background: ${colour}` });
    return h("button", { type: "button", "data-cell": CELLS[k], onclick: press }, swatch, name);
  });
  const heads = h("tr", {}, h("td"), ...pickers.map((own) => h("th", { scope: "col" }, own)));
  const [numbers, ratio, rates] = [h("tbody"), h("p", { class: "mistic-ratio" }), h("p")];
  summary.append(ratio, h("table", {}, h("thead", {}, heads), numbers), rates);
  const actions = h("div", { class: "mistic-toolbar" }, reset, adopt.element);
  view.root.append(
    h("div", { class: "mistic-toolbar" }, title),
    h("div", { class: "mistic-sliders" }, ...cutOff.parts, ...clock.parts, actions),
    origin,
    warning,
    h("div", { class: "mistic-survival" }, survival, summary),
    charts,
    models,
    named,
    note,
  );

  function describe(split: Split, when: number): void {
    const { times, horizons } = data();
    const { time, text } = horizons[when];
    const risk = (curve: Thousandths[]) => {
      const spared = curve[times.indexOf(time)];
      return written(spared === null ? null : 1000 - spared);
    };
    const row = (name: string, cell: (k: number) => string, aside = false) =>
      h(
        "tr",
        { class: aside && "mistic-note" },
        h("th", { scope: "row" }, name),
        ...CELLS.map((_, k) => h("td", {}, cell(k))),
      );
    const interval = (k: number) =>
      risk(split.low[k]) === "unknown" ? "" : `[${risk(split.high[k])}, ${risk(split.low[k])}]`;
    fill(ratio, explained("Hazard ratio"), " ", h("b", {}, split.ratio));
    fill(
      numbers,
      row("Rows", (k) => split.rows[k].toLocaleString("en")),
      row("Events", (k) => split.events[k].toLocaleString("en")),
      row(`Predicted risk by time ${text}`, (k) => written(split.predicted[k][when])),
      row(`Observed risk by time ${text}`, (k) => risk(split.survival[k])),
      row("", interval, true),
    );
    const [caught, cleared] = [split.sensitivity[when], split.specificity[when]].map(written);
    rates.textContent =
      caught === "unknown" && cleared === "unknown"
        ? `No row was followed to time ${text}. Try an earlier horizon.`
        : `By time ${text}, sensitivity is ${caught} and specificity is ${cleared}.`;
  }

  function draw(split: Split, when: number, stop: number): void {
    const { groups, horizons } = data();
    const own = horizons[when];
    const hues = groups.map(({ colour }) => colour);
    const main = plot(curves(data(), split), hues, (time) =>
      move(threshold, horizons[nearestHorizon(time)].time),
    );
    const small = own.charts.map((chart) =>
      plot(chart, colours(), (risk) => {
        if (chart.marker === "level") move(data().levels[stopOf(own, risk)!], horizon);
      }),
    );
    fill(survival, main.element);
    fill(charts, ...small.map(({ element }) => element));
    const upright = (x: number): Mark[] => [{ x, y: null, colour: "" }];
    const [caught, cleared] = [split.sensitivity[when], split.specificity[when]];
    const point: Mark[] =
      caught === null || cleared === null
        ? []
        : [{ x: 1 - cleared / 1000, y: caught / 1000, colour: colours()[0] }];
    for (const each of [main, ...small]) each.draw();
    main.mark(upright(own.time));
    for (const each of small)
      each.mark(each.chart.marker === "level" ? upright(own.levels[stop]) : point);
  }

  function update(): void {
    const [scene, { levels, horizons, ...rest }] = [view.get("scene"), data()];
    const [moved, when] = [stopOf(data(), threshold), nearestHorizon(horizon)];
    const [stop, split] =
      moved === null ? [rest.start, rest.assessed] : [moved, rest.splits[moved]];
    const [assessed, shown] = [horizons[rest.horizon], horizons[when]];
    const risk = `${percent(levels[stop])} by time ${assessed.text}`;
    cutOff.show("High risk above", risk, stop, levels.length);
    clock.show("Horizon", `time ${shown.text}`, when, horizons.length);
    fill(
      origin,
      ...adopt.update(moved !== null, ` by time ${assessed.text}`),
      moved === null ? rest.origin : MOVED,
      shown !== assessed &&
        ` The same cut-off is ${percent(shown.levels[stop])} by time ${shown.text}.`,
    );
    disable(reset, moved === null && shown === assessed);
    pickers.forEach((picker, k) => {
      picker.ariaPressed = String(view.get("cell") === CELLS[k]);
      picker.disabled = !view.get("selectable");
      picker.title = picker.disabled ? "" : "Select these rows";
    });
    title.textContent = scene.title;
    warning.hidden = !(warning.textContent = rest.warning);
    note.textContent = `${scene.source} ${scene.note.replace(rest.warning, "")}`.trim();
    named.textContent = view.get("named");
    const columns = ["AUC", "Brier score"].map((name) => `${name} by time ${shown.text}`);
    const metrics = [...scene.metrics, ...columns];
    const scores = scene.scores.map(({ values, lead }, k) => ({
      values: [...values, ...shown.scores[k]],
      lead,
    }));
    fill(models, modelTable({ ...scene, metrics, scores }, colours()));
    describe(split, when);
    draw(split, when, stop);
    view.drawn();
  }

  view.watch(["threshold", "horizon"], () => {
    // While a slider is held, a late echo from Python must not pull it back.
    if (!view.root.matches(":active"))
      [threshold, horizon] = [view.get("threshold"), view.get("horizon") ?? null];
    update();
  });
  view.watch(["scene", "cell", "named", "adopted", "adoptable", "why_not", "selectable"], update);
  onResize(view.root, update, view.signal);
}
