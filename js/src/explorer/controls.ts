// The part of a feature's row that differs between a number and a category.
import type { State } from "../counterfactual-path/data";
import { depth, type Extent, mark, track } from "../counterfactual-path/track";
import { clamp, dropdown, fill, h } from "../shared/dom";
import { type Dial, type Direction, type Marks, placeOf } from "./data";
import { numberBox } from "./fields";

export interface Actions {
  set(value: number | null): void;
  bound(allowed: number[] | null): void;
  direct(direction: Direction): void;
  end(upper: boolean, value: number | null): void;
}

export interface Control {
  plot: HTMLElement;
  value: HTMLElement;
  bounds: HTMLElement;
  /** Redraw what follows Python's answer. */
  draw(dial: Dial, marks: Marks, extent: Extent, states: State[]): void;
  /** Show the present value. */
  show(value: number | null): void;
}

/** A round number keeps every digit, so that typing it in gives that very number. */
function shortened(value: number, digits: number): number {
  return Number(value.toPrecision(14)) === value ? value : Number(value.toPrecision(digits));
}

/** The lowest and highest value that a counterfactual may take, where the user has set one. */
function allowedEnds({ allowed, direction, from }: Marks): (number | null)[] {
  const [low, high] = allowed ?? [null, null];
  if (from === null || direction === null) return [low, high];
  return direction === "increase"
    ? [Math.max(from, low ?? from), high]
    : [low, Math.min(from, high ?? from)];
}

const takenAs = ({ fillText }: Marks) => `Missing, taken as ${fillText}`;

export function numberControl(dial: Dial, marks: Marks, actions: Actions): Control {
  const slider = track(dial.name, (stop) => actions.set(dial.stops[stop]!));
  const ticks = h("div", { class: "mistic-ticks", "aria-hidden": "true" });
  const box = numberBox(`${dial.name} value`, actions.set);
  const limits = ["lower", "upper"].map((side, at) =>
    numberBox(`${dial.name} ${side} bound`, (value) => actions.end(at === 1, value)),
  );
  const caption = h("span", { class: "mistic-note" }, "allowed range");
  return {
    plot: h("div", {}, slider.element, ticks),
    value: box.input,
    bounds: h("div", {}, limits[0]!.input, caption, limits[1]!.input),
    draw(newDial, newMarks, extent, states) {
      [dial, marks] = [newDial, newMarks];
      const last = Math.max(dial.stops.length - 1, 1);
      const share = (value: number) => placeOf(dial.stops, value) / last;
      const barred = allowedEnds(marks).flatMap((end, at) => {
        if (end === null) return [];
        const style = at ? `left:${100 * share(end)}%` : `width:${100 * share(end)}%`;
        return [h("span", { class: "mistic-barred", style })];
      });
      const ends = Object.entries({ observed: marks.from, goal: marks.steps.at(-1) }).flatMap(
        ([kind, value]) => (value == null ? [] : [mark(kind, share(value))]),
      );
      slider.draw(dial.curve, extent, states, [...barred, ...ends]);
      const tick = ({ stop, text }: Dial["ticks"][number]) =>
        h("span", { style: `--at:${(100 * stop) / last}%` }, text);
      fill(ticks, ...dial.ticks.map(tick));
      [dial.ticks[0]!, dial.ticks.at(-1)!].forEach(({ text }, at) =>
        limits[at]!.show(marks.allowed?.[at], text),
      );
    },
    show(value) {
      const fixed = marks.locked || dial.stops.length < 2;
      slider.element.classList.toggle("mistic-unset", value === null);
      const place = placeOf(dial.stops, value ?? marks.fill);
      slider.place(place, dial.stops.length - 1, String(value ?? "missing"), fixed);
      slider.element.title = value === null ? takenAs(marks) : "";
      box.show(value && shortened(value, dial.digits), "missing");
      box.input.disabled = fixed;
    },
  };
}

export function categoryControl(dial: Dial, marks: Marks, actions: Actions): Control {
  const plot = h("div", { class: "mistic-options", "aria-hidden": "true" });
  const menu = dropdown(dial.name, (at) => actions.set(at < dial.options.length ? at : null));
  const boxes = dial.options.map((option) =>
    h("input", {
      type: "checkbox",
      "aria-label": `Allow ${option} for ${dial.name}`,
      onchange({ target }) {
        const allowed = boxes.flatMap((box, at) => (box.checked ? [at] : []));
        if (!allowed.length) (target as HTMLInputElement).checked = true;
        actions.bound(allowed.length === boxes.length ? null : allowed);
      },
    }),
  );
  const room = (option: string) => `flex:${clamp(option.length, 5, 20) + 2} 1 0`;
  const isAllowed = (at: number) => marks.allowed?.includes(at) ?? true;

  function bar(option: string, at: number, extent: Extent, states: State[]): HTMLElement {
    const edges = [dial.curve.output[at]!, extent.threshold].map((y) => depth(extent, y));
    const [top, bottom] = [Math.min(...edges), Math.max(...edges)];
    const state = states[dial.curve.state[at]!]!;
    const side = edges[0]! <= edges[1]! ? "top" : "bottom";
    const style = `top:${top}%;height:${bottom - top}%;color:${state.colour};border-${side}-width:2px`;
    const keys = [at === marks.from && "observed", at === marks.steps.at(-1) && "goal"];
    return h(
      "div",
      {
        title: `${option}: ${state.name}`,
        style: room(option),
        onclick: () => marks.locked || actions.set(at),
      },
      h(
        "div",
        { class: "mistic-option-face", style: `--base:${edges[1]}%` },
        h("span", { class: "mistic-option-bar", style }),
        !isAllowed(at) && h("span", { class: "mistic-barred" }),
        ...keys.map((key) => key && h("span", { class: `mistic-key mistic-key-${key}` })),
      ),
      h("div", { class: "mistic-option-name" }, option),
    );
  }
  return {
    plot,
    value: menu.select,
    bounds: h(
      "div",
      { class: "mistic-allow" },
      ...boxes.map((box, at) => h("div", { style: room(dial.options[at]!) }, box)),
    ),
    draw(newDial, newMarks, extent, states) {
      [dial, marks] = [newDial, newMarks];
      fill(plot, ...dial.options.map((option, at) => bar(option, at, extent, states)));
      boxes.forEach((box, at) => (box.checked = isAllowed(at)));
    },
    show(value) {
      const gap = value === null || marks.from === null ? ["missing"] : [];
      menu.update([...dial.options, ...gap], value ?? dial.options.length);
      menu.select.title = value === null ? takenAs(marks) : dial.options[value]!;
      menu.select.disabled = marks.locked;
      [...plot.children].forEach((cell, at) =>
        cell.classList.toggle("mistic-chosen", at === value),
      );
    },
  };
}
