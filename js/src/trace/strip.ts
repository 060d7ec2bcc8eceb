// What lies under the chart, on its x axis: the membership map, or the temperature.
import { percent } from "../shared/chart";
import { button, type Child, clippedName, fill, h, svg } from "../shared/dom";
import { type Curve, type Membership, pointsOn, shownPath } from "./scene";

const FIRST_ROWS = 10;
// Cells overlap by this, or rounding would leave hairlines between them.
const SEAM = 0.001;

/** Each point's column: halfway to its neighbours, but not across sizes that were never tried. */
function columns(x: number[]): [number, number][] {
  const sorted = [...new Set(x)].sort((a, b) => a - b);
  return x.map((at) => {
    const rank = sorted.indexOf(at);
    const gaps = [at - sorted[rank - 1], sorted[rank + 1] - at];
    const least = Math.min(...gaps.filter(Boolean), 0.2);
    const [before, after] = gaps.map((gap) => (gap <= 3 * least ? gap : least) / 2);
    return [Math.max(0, at - before), Math.min(1, at + after)];
  });
}

export function strip(pick: (feature: string | null) => void) {
  const labels = h("div", { class: "labels" });
  const picture = svg("svg", { preserveAspectRatio: "none", "aria-hidden": "true" });
  const cursor = h("div", { class: "cursor", hidden: true });
  const area = h("div", { class: "cells" }, picture, cursor);
  const caption = h("span", { class: "mistic-note" });
  const more = button(
    "",
    () => {
      expanded = !expanded;
      update(shown);
    },
    { class: "link" },
  );
  const element = h(
    "div",
    { class: "strip" },
    h("div", { class: "caption" }, caption, more),
    labels,
    area,
  );
  let expanded = false;
  let shown: Curve | null = null;

  function drawMap(curve: Curve, map: Membership): void {
    const count = expanded ? map.names.length : Math.min(FIRST_ROWS, map.names.length);
    const focused = [...labels.children].indexOf(document.activeElement!);
    fill(
      labels,
      ...map.names.slice(0, count).map((name) =>
        h(
          "button",
          {
            type: "button",
            onclick: () => pick(name === map.selected ? null : name),
            "aria-label": name,
            "aria-pressed": String(name === map.selected),
          },
          clippedName(name),
        ),
      ),
    );
    (labels.children[focused] as HTMLElement | undefined)?.focus();

    const points = pointsOn(curve, shownPath(curve));
    const spans = columns(points.map((index) => curve.x[index]));
    const cells: Child[] = map.rows.slice(0, count).flatMap((held, row) =>
      spans.map(
        ([from, to], at) =>
          held[points[at]] === "1" &&
          svg("rect", {
            x: from,
            y: row + 0.12,
            width: to - from + SEAM,
            height: 0.76,
            class:
              points[at] === curve.detail.index
                ? "current"
                : map.names[row] === map.selected && "picked",
          }),
      ),
    );
    const path = points.length < curve.x.length ? ` of the ${shownPath(curve)} path` : "";
    picture.setAttribute("viewBox", `0 0 1 ${count}`);
    fill(picture, ...cells);
    caption.textContent = `In each panel${path}${count < map.total ? `: ${count} of ${map.total.toLocaleString("en")} features` : ""}`;
    more.textContent = expanded ? "Show fewer" : "Show more";
  }

  function drawTemperature(curve: Curve, { y, last }: { y: number[]; last: string }): void {
    const line = curve.x.map((x, index) => `${x},${1 - y[index]}`).join(" ");
    picture.setAttribute("viewBox", "0 0 1 1");
    fill(picture, svg("polygon", { points: `${curve.x[0]},1 ${line} ${curve.x.at(-1)},1` }));
    fill(
      labels,
      h(
        "div",
        { class: "temperature" },
        h("div", {}, "Temperature"),
        h("div", { class: "mistic-note" }, `now ${last}`),
      ),
    );
    caption.textContent = "";
  }

  function update(curve: Curve | null): void {
    shown = curve;
    element.hidden = !curve?.map && !curve?.temperature;
    more.hidden = (curve?.map?.names.length ?? 0) <= FIRST_ROWS;
    if (curve?.map) drawMap(curve, curve.map);
    else if (curve?.temperature) drawTemperature(curve, curve.temperature);
  }

  function point(x: number | null): void {
    cursor.hidden = x === null;
    cursor.style.left = percent(x ?? 0);
  }
  return { element, area, update, point };
}
