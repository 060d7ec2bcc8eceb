// The confusion counts, and the table of models that doubles as the legend.
import { fill, h } from "../shared/dom";
import { explained } from "../shared/terms";
import { type Cell, countsAt, type Cut, type Scene, share } from "./data";

const CELLS: Record<Cell, string> = {
  hits: "found",
  misses: "missed",
  alarms: "false alarms",
  cleared: "cleared",
};

/** Its buttons outlive updates, so that they keep the focus. */
export function confusion(press: (cell: Cell) => void) {
  const heads = [0, 1, 2, 3].map((k) => h("th", { scope: k < 2 ? "col" : "row" }));
  const cells = Object.keys(CELLS) as Cell[];
  const buttons = cells.map((cell) =>
    h("button", { type: "button", "data-cell": cell, onclick: () => press(cell) }),
  );
  const row = (k: number) =>
    h("tr", {}, heads[2 + k], ...buttons.slice(2 * k, 2 * k + 2).map((b) => h("td", {}, b)));
  const top = h("tr", {}, h("td"), heads[0], heads[1]);
  const element = h("table", { class: "mistic-counts" }, top, row(0), row(1));

  function update(cut: Cut, stop: number | null, pressed: string, selectable: boolean): void {
    const counts = countsAt(cut, 0, stop)!;
    [`Called ${cut.name}`, `Called ${cut.other}`, `Is ${cut.name}`, `Is ${cut.other}`].forEach(
      (text, k) => (heads[k].textContent = text),
    );
    cells.forEach((cell, k) => {
      const count = h("b", {}, counts[cell].toLocaleString("en"));
      fill(buttons[k], count, h("span", { class: "mistic-note" }, CELLS[cell]));
      buttons[k].ariaPressed = String(cell === pressed);
      buttons[k].disabled = !selectable;
      buttons[k].title = selectable ? "Select these rows" : "";
    });
  }
  return { element, update };
}

export function modelTable(scene: Scene, colours: string[], cut?: Cut, stop: number | null = null) {
  const rivals = scene.models.length > 1;
  const { metrics, scores } = cut?.headline ?? scene;
  const heads = ["", ...metrics, ...(cut ? [...cut.rates, "PPV", "NPV"] : [])];
  const rows = scene.models.map(({ name }, k) => {
    const [score, ...errors] = scores[k].values;
    const { lead } = scores[k];
    const at = cut && countsAt(cut.weighed ?? cut, k, stop);
    const rates = at
      ? [
          share(at.hits, at.misses),
          share(at.cleared, at.alarms),
          share(at.hits, at.alarms),
          share(at.cleared, at.misses),
        ]
      : Array<string>(cut ? 4 : 0).fill("–");
    const swatch = h("span", { class: "mistic-swatch", style: `background: ${colours[k]}` });
    const ahead =
      lead && h("div", { class: "mistic-note" }, `Model’s lead ${lead.replaceAll(" ", "\u00a0")}`);
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, rivals && swatch, name),
      h("td", { "data-metric": metrics[0] }, score, ahead),
      ...[...errors, ...rates].map((text, place) =>
        h("td", { "data-metric": heads[2 + place] }, text),
      ),
    );
  });
  const head = (text: string, k: number) => {
    const basis = cut?.bases[k - 1 - metrics.length];
    return h("th", { scope: "col" }, explained(text), basis && h("div", {}, basis));
  };
  const top = h("tr", {}, ...heads.map(head));
  return h("table", {}, top, ...rows);
}
