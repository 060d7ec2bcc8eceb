// The part of a feature's row that differs between a number and a category.
import { formatCell, type State } from "../counterfactual-path/data";
import { depth, type Extent, mark, track } from "../counterfactual-path/track";
import { clamp, dropdown, fill, h } from "../shared/dom";
import { type LiveDial, type Marks, shareOf } from "./data";
import { numberBox } from "./fields";

export interface Actions {
  set(value: number | null): void;
  bound(allowed: (number | null)[] | null): void;
}

export interface Control {
  plot: HTMLElement;
  value: HTMLElement;
  bounds: HTMLElement;
  /** Redraw what follows Python's answer. */
  draw(dial: LiveDial, marks: Marks, extent: Extent, states: State[]): void;
  /** Show the present value. */
  show(value: number | null): void;
}

function ends({ from, to }: Marks, place: (value: number) => number): HTMLElement[] {
  if (from === null) return [];
  const goal = to !== null && to !== from ? [mark("goal", place(to))] : [];
  return [mark("observed", place(from)), ...goal];
}

export function numberControl(dial: LiveDial, marks: Marks, actions: Actions): Control {
  const slider = track(dial.name, (share) => {
    const value = share === 1 ? dial.high : dial.low + share * (dial.high - dial.low);
    actions.set(dial.whole ? Math.round(value) : value);
  });
  const box = numberBox(`${dial.name} value`, actions.set);
  const limits = ["lower", "upper"].map((side, at) =>
    numberBox(`${dial.name} ${side} bound`, () => {
      const typed = limits.map(({ input }) => (input.value === "" ? null : input.valueAsNumber));
      actions.bound(typed[at] === null && typed[1 - at] === null ? null : typed);
    }),
  );
  const caption = h("span", { class: "mistic-note" }, "allowed range");
  return {
    plot: slider.element,
    value: box.input,
    bounds: h("div", {}, limits[0]!.input, caption, limits[1]!.input),
    draw(newDial, newMarks, extent, states) {
      [dial, marks] = [newDial, newMarks];
      const place = (value: number) => clamp(shareOf(dial, value), 0, 1);
      const barred = (marks.allowed ?? []).flatMap((end, at) => {
        if (end === null) return [];
        const style = at ? `left:${100 * place(end)}%` : `width:${100 * place(end)}%`;
        return [h("span", { class: "mistic-barred", style })];
      });
      slider.draw(dial.curve, extent, states, [...barred, ...ends(marks, place)]);
      slider.element.title = `${formatCell(dial, dial.low)} to ${formatCell(dial, dial.high)}`;
      [dial.low, dial.high].forEach((end, at) =>
        limits[at]!.show(marks.allowed?.[at], 15, formatCell(dial, end)),
      );
    },
    show(value) {
      const fixed = marks.locked || !dial.steps;
      slider.element.classList.toggle("mistic-unset", value === null);
      slider.place(
        shareOf(dial, value ?? marks.typical),
        dial.steps,
        formatCell(dial, value),
        fixed,
      );
      box.show(value, dial.digits + 1, "missing");
      box.input.disabled = fixed;
    },
  };
}

export function categoryControl(dial: LiveDial, marks: Marks, actions: Actions): Control {
  const plot = h("div", { class: "mistic-options", "aria-hidden": "true" });
  const menu = dropdown(dial.name, (at) => actions.set(at < dial.options.length ? at : null));
  const boxes = dial.options.map((option) =>
    h("input", {
      type: "checkbox",
      "aria-label": `Allow ${option} for ${dial.name}`,
      onchange() {
        const allowed = boxes.flatMap((box, at) => (box.checked ? [at] : []));
        actions.bound(allowed.length === boxes.length ? null : allowed);
      },
    }),
  );
  const isAllowed = (at: number) => marks.allowed?.includes(at) ?? true;

  function bar(option: string, at: number, extent: Extent, states: State[]): HTMLElement {
    const edges = [dial.curve.output[at]!, extent.threshold].map((y) => depth(extent, y));
    const [top, bottom] = [Math.min(...edges), Math.max(...edges)];
    const state = states[dial.curve.state[at]!]!;
    const side = edges[0]! <= edges[1]! ? "top" : "bottom";
    const style = `top:${top}%;height:${bottom - top}%;color:${state.colour};border-${side}-width:2px`;
    const keys = [at === marks.from && "observed", at === marks.to && at !== marks.from && "goal"];
    return h(
      "div",
      { title: `${option}: ${state.name}`, onclick: () => marks.locked || actions.set(at) },
      h(
        "div",
        { class: "mistic-option-face", style: `--base:${edges[1]}%` },
        h("span", { class: "mistic-option-bar", style }),
        !isAllowed(at) && h("span", { class: "mistic-barred" }),
      ),
      h(
        "div",
        { class: "mistic-clip" },
        ...keys.map((key) => key && h("span", { class: `mistic-key mistic-key-${key}` })),
        option,
      ),
    );
  }
  return {
    plot,
    value: menu.select,
    bounds: h("div", { class: "mistic-allow" }, ...boxes),
    draw(newDial, newMarks, extent, states) {
      [dial, marks] = [newDial, newMarks];
      fill(plot, ...dial.options.map((option, at) => bar(option, at, extent, states)));
      boxes.forEach((box, at) => (box.checked = isAllowed(at)));
    },
    show(value) {
      const gap = value === null || marks.from === null ? ["missing"] : [];
      menu.update([...dial.options, ...gap], value ?? dial.options.length);
      menu.select.disabled = marks.locked;
      [...plot.children].forEach((cell, at) =>
        cell.classList.toggle("mistic-chosen", at === value),
      );
    },
  };
}
