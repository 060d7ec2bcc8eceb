import { type Child, h } from "../shared/dom";
import { formatNumber } from "../shared/format";
import type { Payload } from "./data";

/** The keys to the cells' colours and to the strip's. */
export function legend({ limit, strip, imputed, doubts }: Payload, ramp: string[]): Child[] {
  const gap = strip.colours.at(-1)!;
  const doubted = Object.keys(doubts).length;
  const count = (number: number) => number.toLocaleString("en");
  return [
    caption("Attribution"),
    bar(
      ramp,
      [limit, 0, -limit].map((tick) => formatNumber(tick, 3, true)),
    ),
    imputed > 0 && sign("▪", `${count(imputed)} imputed`),
    doubted > 0 && sign("▶", `${count(doubted)} not trusted`, "mistic-heatmap-doubt"),
    caption(strip.title),
    strip.categories.length
      ? h(
          "div",
          { class: "mistic-heatmap-classes" },
          ...strip.categories.map((name, index) => swatch(name, strip.colours[index])),
        )
      : bar(strip.colours.slice(0, -1), [
          formatNumber(strip.limits[1]),
          formatNumber(strip.limits[0]),
        ]),
    strip.has_gaps && swatch("missing", gap),
  ];
}

function caption(text: string): HTMLElement {
  return h("div", { class: "mistic-heatmap-caption mistic-clip", title: text }, text);
}

function swatch(name: string, colour: string): HTMLElement {
  const dot = h("span", { class: "mistic-swatch", style: `background: ${colour}` });
  return h("div", { class: "mistic-heatmap-key" }, dot, name);
}

function sign(mark: string, text: string, kind = ""): HTMLElement {
  return h(
    "div",
    { class: "mistic-heatmap-key" },
    h("span", { class: kind, "aria-hidden": "true" }, mark),
    text,
  );
}

function bar(stops: string[], ticks: string[]): HTMLElement {
  return h(
    "div",
    { class: "mistic-heatmap-bar" },
    h("div", { style: `background: linear-gradient(to top, ${stops.join()})` }),
    h("div", {}, ...ticks.map((tick) => h("span", {}, tick))),
  );
}
