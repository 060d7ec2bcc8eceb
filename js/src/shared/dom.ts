// Elements are only ever built here, and strings only ever become text nodes, so a column named
// like markup stays a name.
import { isPath } from "./format";

export type Child = Node | string | null | undefined | false;
/** Attributes by name. A function under `onclick` and its like becomes a listener. */
export type Attributes = {
  [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void;
} & Record<string, unknown>;

/** Replace an element's children. */
export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

/** Set attributes; `false`, `null` and `undefined` remove one. */
export function assign(element: Element, attributes: Attributes): void {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value as EventListener);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  assign(element, attributes);
  fill(element, ...children);
  return element;
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): SVGElementTagNameMap[Tag] {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  assign(element, attributes);
  fill(element, ...children);
  return element;
}

export function button(
  label: string,
  onclick: () => void,
  attributes: Attributes = {},
): HTMLButtonElement {
  const press = () => element.ariaDisabled !== "true" && onclick();
  const element = h("button", { type: "button", onclick: press, ...attributes }, label);
  return element;
}

/** Switch a `button` off or on. The `disabled` attribute would drop the keyboard's focus. */
export function disable(element: Element, off: boolean): void {
  element.ariaDisabled = String(off);
}

/** A dropdown with its caption. `update` sets the options, and hides it if there is no choice. */
export function dropdown(caption: string, choose: (index: number) => void) {
  const select = h("select", {
    "aria-label": caption,
    onchange: () => choose(select.selectedIndex),
  });
  const element = h("label", { class: "mistic-field" }, caption, select);
  let shown = "";
  function update(options: readonly string[], chosen: number): void {
    // Rebuilding the options would close an open list.
    if (shown !== (shown = JSON.stringify(options)))
      fill(select, ...options.map((option) => h("option", {}, option)));
    select.selectedIndex = chosen;
    element.hidden = options.length < 2;
  }
  return { element, select, update };
}

/** Make a change; if that hides or removes the control in focus, hand the focus to `heir`. */
export function keepingFocus(
  within: Element,
  heir: () => Element | null,
  change: () => void,
): void {
  const focused = within.contains(document.activeElement) && document.activeElement;
  change();
  if (focused && !focused.getClientRects().length)
    (heir() as HTMLElement | null)?.focus({ preventScroll: true });
}

/** Size a canvas for the screen's density, and return a cleared context that draws in CSS pixels. */
export function sizeCanvas(
  canvas: HTMLCanvasElement,
  width: number,
  height: number,
): CanvasRenderingContext2D {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d")!;
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** Call back when an element's width changes, as it does when a hidden tab opens. */
export function onResize(element: Element, callback: () => void, signal: AbortSignal): void {
  let width = element.clientWidth;
  const observer = new ResizeObserver(() => {
    if (width !== (width = element.clientWidth) && width > 0) callback();
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}

/** A name that is cut when it lacks room, where `shorten` in views/labels.py would cut it. */
export function clippedName(name: string): HTMLElement {
  const whole = (...parts: Child[]) =>
    h("span", { class: "mistic-clipped-name", title: name }, ...parts);
  // A right-to-left box overflows at its left.
  if (isPath(name)) return whole(h("span", { dir: "rtl" }, h("bdi", {}, name)));
  const letters = [...name];
  const cut = letters.length - Math.min(10, Math.floor(letters.length / 3));
  const [start, end] = [letters.slice(0, cut), letters.slice(cut)].map((part) =>
    h("span", {}, part.join("")),
  );
  return whole(start, end);
}
