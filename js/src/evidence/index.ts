import { percent } from "../shared/chart";
import { button, clippedName, disable, fill, h } from "../shared/dom";
import { throttle } from "../shared/throttle";
import { defineWidget } from "../shared/widget";
import { type Steering, steering } from "./steering";

interface Column {
  key: string;
  heading: string;
  meaning: string;
  texts: string[];
  lengths: number[];
  zero: number;
  note: string;
  blank: boolean;
}

interface Scene extends Steering {
  summary: string;
  names: string[];
  ranks: string[];
  tags: string[][];
  /** Why a column is no feature; empty for one that is. */
  reasons: string[];
  inPanel: boolean[];
  columns: Column[];
  selected: number | null;
  range: string;
  page: number;
  pages: number;
  sortBy: string;
  query: string;
  panelOnly: boolean;
}

function barCell({ texts, lengths, zero, blank }: Column, row: number): HTMLElement {
  const length = lengths[row];
  const style = `left:${percent(zero + Math.min(0, length))};width:${percent(Math.abs(length))}`;
  const track = h(
    "span",
    { class: "track" },
    length !== 0 && h("i", { style, class: length < 0 && "negative" }),
  );
  return h(
    "td",
    { hidden: blank },
    h("div", { class: "measure" }, h("span", {}, texts[row]), track),
  );
}

export interface State {
  scene: Scene;
}

export default defineWidget<State>("evidence", (view) => {
  const sendQuery = throttle(() => view.send("set", { query: search.value }), 150);
  const search: HTMLInputElement = h("input", {
    type: "search",
    placeholder: "Find a feature",
    "aria-label": "Find a feature",
    oninput: sendQuery,
  });
  const panelOnly = h("input", {
    type: "checkbox",
    onchange: () => view.send("set", { panel_only: panelOnly.checked }),
  });
  const summary = h("span", { class: "mistic-note" });
  const range = h("span", { class: "mistic-note", role: "status" });
  // Python counts the pages, so that quick clicks add up.
  const turn = (by: number) => () => view.send("turn", { by });
  const [previous, next] = [button("Previous", turn(-1)), button("Next", turn(1))];
  const pager = h("div", { class: "mistic-toolbar pager" }, range, previous, next);

  const sorters = [
    { key: "rank", heading: "Rank", meaning: "1 is the best." },
    ...view.get("scene").columns,
  ];
  const headings = sorters.map(({ key, heading, meaning }) =>
    h(
      "th",
      { scope: "col" },
      button(heading, () => view.send("set", { sort_by: key }), { title: meaning }),
      h("div", { class: "mistic-note" }),
    ),
  );
  const body = h("tbody", { tabindex: 0, "aria-label": "Features. Arrow keys choose one." });
  body.addEventListener("keydown", (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) view.send("move", { by });
    else if (event.key === "Escape") view.send("set", { selected_feature: null });
    else return;
    event.preventDefault();
  });
  const steer = steering(view, body);
  const nothing = h("div", { class: "mistic-note nothing" }, "No feature matches.");
  view.root.append(
    h(
      "div",
      { class: "mistic-toolbar" },
      search,
      h("label", { class: "mistic-field" }, panelOnly, "Panel only"),
      h("span", { class: "mistic-spacer" }),
      summary,
    ),
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h("tr", {}, headings[0], h("th", { scope: "col" }, "Feature"), ...headings.slice(1)),
      ),
      body,
    ),
    nothing,
    pager,
    steer.element,
  );

  view.watch(["scene"], () => {
    const scene = view.get("scene");
    // Python's answer lags behind someone who is still typing.
    if (document.activeElement !== search) search.value = scene.query;
    panelOnly.checked = scene.panelOnly;
    fill(summary, h("span", { class: "mistic-swatch" }), scene.summary);
    sorters.forEach(({ key }, index) => {
      const order = key === "rank" || key === "p_value" ? "ascending" : "descending";
      headings[index].ariaSort = key === scene.sortBy ? order : null;
    });
    scene.columns.forEach(({ meaning, note, blank }, index) => {
      const heading = headings[index + 1];
      heading.hidden = blank;
      heading.children[0].setAttribute("title", meaning);
      heading.children[1].textContent = note;
    });
    fill(
      body,
      ...scene.names.map((name, row) =>
        h(
          "tr",
          {
            class: scene.inPanel[row] && "in-panel",
            "aria-selected": String(row === scene.selected),
            onclick: () => view.send("pick", { name: row === scene.selected ? null : name }),
          },
          h("td", {}, scene.ranks[row]),
          h(
            "th",
            { scope: "row", "aria-label": name },
            h(
              "div",
              {},
              h("span", { class: "mistic-swatch" }),
              clippedName(name),
              ...scene.tags[row].map((tag) =>
                h("span", { class: "tag mistic-clip", title: tag }, tag),
              ),
            ),
          ),
          ...(scene.reasons[row]
            ? [
                h(
                  "td",
                  {
                    colspan: scene.columns.filter(({ blank }) => !blank).length,
                    class: "mistic-clip",
                    title: scene.reasons[row],
                  },
                  scene.reasons[row],
                ),
              ]
            : scene.columns.map((column) => barCell(column, row))),
        ),
      ),
    );
    nothing.hidden = scene.pages > 0;
    pager.hidden = scene.pages < 2;
    range.textContent = scene.range;
    disable(previous, scene.page === 0);
    disable(next, scene.page >= scene.pages - 1);
    steer.update(scene);
    view.drawn();
  });
});
