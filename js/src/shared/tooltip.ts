import { type Child, clamp, fill, h } from "./dom";

/** A note that follows the pointer and stays inside `root`. */
export function tooltip(root: HTMLElement) {
  const element = h("div", { class: "mistic-tooltip", role: "tooltip", hidden: true });
  root.append(element);
  return {
    show(pointer: { clientX: number; clientY: number }, ...content: Child[]): void {
      fill(element, ...content);
      element.hidden = false;
      const box = root.getBoundingClientRect();
      const place = (at: number, size: number, room: number) =>
        `${clamp(at + 14 + size > room ? at - 14 - size : at + 14, 0, room - size)}px`;
      element.style.left = place(pointer.clientX - box.left, element.offsetWidth, box.width);
      element.style.top = place(pointer.clientY - box.top, element.offsetHeight, box.height);
    },
    hide(): void {
      element.hidden = true;
    },
  };
}
