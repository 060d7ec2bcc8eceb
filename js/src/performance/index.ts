import { button, disable, dropdown, fill, h, onResize } from "../shared/dom";
import { type Chart, type Mark, plot } from "../shared/plot";
import { throttle } from "../shared/throttle";
import { defineWidget } from "../shared/widget";
import { adoption } from "./adoption";
import { countsAt, type Cut, type State, stopOf } from "./data";
import { prognosis } from "./prognosis";
import { confusion, modelTable } from "./tables";

export type { State };

const MOVED =
  "A threshold that you choose here has seen these rows, so its counts flatter it a little.";

const isSet = (cut: Cut, stop: number | null) => cut.thresholded || stop !== null;

export default defineWidget<State>("performance", (view) => {
  if (view.get("scene").prognosis) return prognosis(view);
  const cut = (): Cut | undefined => view.get("scene").cuts[view.get("focus")];
  const colours = () =>
    view.get("scene").models.map(({ colour }, k) => (k ? colour : "var(--mistic-accent)"));
  // The slider draws at once, and Python hears of it at a pace that it can follow.
  let threshold = view.get("threshold");
  const tell = throttle(() => view.set({ threshold }), 120);
  function move(stop: number | null): void {
    threshold = stop === null ? null : cut()!.levels[stop];
    update();
    tell();
  }

  const level = () => threshold ?? cut()!.levels[cut()!.start];

  const title = h("span", { class: "mistic-title" });
  const classes = dropdown("Class", (focus) => view.set({ focus }));
  const caption = h("span");
  const value = h("output");
  const slider = h("input", { type: "range", min: 0, oninput: () => move(slider.valueAsNumber) });
  const reset = button("Reset", () => move(null), { title: "Show the predictions as assessed" });
  const adopt = adoption(view, level);
  const controls = h("div", { class: "mistic-toolbar" }, h("label", {}, caption, value), slider);
  controls.append(reset, adopt.element);
  const origin = h("div", { class: "mistic-note" });
  const charts = h("div", { class: "mistic-plots" });
  const counts = confusion((cell) => view.set({ cell: cell === view.get("cell") ? "" : cell }));
  const models = h("div", { class: "mistic-models" });
  const named = h("div", { class: "mistic-named", role: "status" });
  const note = h("p", { class: "mistic-note" });
  view.root.append(
    h("div", { class: "mistic-toolbar" }, title, classes.element),
    controls,
    origin,
    charts,
    h("div", { class: "mistic-results" }, counts.element, models),
    named,
    note,
  );
  let plots: ReturnType<typeof plot>[] = [];

  function choose(chart: Chart, x: number, y: number, perX: number, perY: number): void {
    const nearest = (xs: number[], ys: number[]) => {
      const gaps = xs.map((_, k) => Math.hypot((xs[k] - x) * perX, (ys[k] - y) * perY));
      return gaps.indexOf(Math.min(...gaps));
    };
    const [own, points] = [cut(), chart.lines.find(({ kind }) => kind === "points")];
    if (!own) return void (points && view.set({ picked: nearest(points.x, points.y) }));
    if (chart.marker === "level") return move(stopOf(own, x));
    const { cases, others, counts } = own.weighed ?? own;
    const { hits, alarms } = counts[0];
    const rates = (called: number[], of: number) => called.map((count) => count / (of || 1));
    move(nearest(rates(alarms, others), rates(hits, cases)));
  }

  function marks(chart: Chart, stop: number | null): Mark[] {
    const [own, picked] = [cut(), view.get("picked")];
    if (!own) {
      const points = chart.lines.find(({ kind }) => kind === "points");
      if (!points || picked === null) return [];
      return [{ x: points.x[picked], y: points.y[picked], colour: "var(--mistic-text)" }];
    }
    if (chart.marker === "level")
      return isSet(own, stop) ? [{ x: own.levels[stop ?? own.start], y: null, colour: "" }] : [];
    const tally = own.weighed ?? own;
    return colours()
      .flatMap((colour, k) => {
        const at = tally.cases && tally.others && countsAt(tally, k, stop);
        return at ? [{ x: at.alarms / tally.others, y: at.hits / tally.cases, colour }] : [];
      })
      .reverse();
  }

  function update(): void {
    const own = cut();
    const stop = own ? stopOf(own, threshold) : null;
    controls.hidden = origin.hidden = counts.element.hidden = !own;
    if (own) {
      caption.textContent = slider.ariaLabel = own.caption;
      value.textContent = slider.ariaValueText = isSet(own, stop)
        ? own.texts[stop ?? own.start]
        : "(not set)";
      slider.classList.toggle("mistic-unset", !isSet(own, stop));
      slider.max = String(own.levels.length - 1);
      slider.valueAsNumber = stop ?? own.start;
      fill(origin, ...adopt.update(stop !== null), stop === null ? own.origin : MOVED);
      disable(reset, stop === null);
      counts.update(own, stop, view.get("cell"), view.get("selectable"));
    }
    named.textContent = view.get("named");
    fill(models, modelTable(view.get("scene"), colours(), own, stop));
    for (const each of plots) each.mark(marks(each.chart, stop));
    view.drawn();
  }

  function redraw(): void {
    for (const each of plots) each.draw();
    update();
  }

  view.watch(["scene", "focus"], () => {
    const scene = view.get("scene");
    title.textContent = (cut()?.headline ?? scene).title;
    const mean = cut()?.headline ? `Over all classes: ${scene.title}.` : "";
    note.textContent = [cut()?.reckoning, mean, scene.source, scene.note].filter(Boolean).join(" ");
    const names = scene.cuts.map(({ name }) => name);
    classes.update(names, view.get("focus"));
    plots = (cut() ?? scene).charts.map((chart) =>
      plot(chart, colours(), (...place) => choose(chart, ...place)),
    );
    fill(charts, ...plots.map(({ element }) => element));
    redraw();
  });
  view.watch(["threshold"], () => {
    // While the slider is held, a late echo from Python must not pull it back.
    if (!view.root.matches(":active")) threshold = view.get("threshold");
    update();
  });
  view.watch(["cell", "picked", "named", "adopted", "adoptable", "why_not", "selectable"], update);
  onResize(view.root, redraw, view.signal);
});
