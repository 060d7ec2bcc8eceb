// A click in one view may change the height of those above it. The page scrolls to make up for it.

function scrollerOf(element: Element): Element {
  for (let at = element.parentElement; at; at = at.parentElement)
    if (at.scrollHeight > at.clientHeight && /auto|scroll/.test(getComputedStyle(at).overflowY))
      return at;
  return document.documentElement;
}

/** Hold the view that was used last where it is on the screen, in the Lab that `head` is part of. */
export function holdStill(head: Element, signal: AbortSignal): void {
  let held: { view: Element; top: number; scrolled: number } | undefined;
  function hold(view: Element): void {
    held = { view, top: view.getBoundingClientRect().top, scrolled: scrollerOf(view).scrollTop };
  }

  const observer = new ResizeObserver(() => {
    if (!held) return;
    const { top, height } = held.view.getBoundingClientRect();
    const inSight = height > 0 && held.top < innerHeight && held.top + height > 0;
    if (inSight) scrollerOf(held.view).scrollTop += top - held.top;
    hold(held.view);
  });
  signal.addEventListener("abort", () => observer.disconnect());

  function used({ target }: Event): void {
    const frame = head.closest(".mistic-lab-frame");
    const view = target instanceof Element && target.closest(".mistic");
    held = undefined;
    if (!view || !frame?.contains(view)) return;
    hold(view);
    observer.observe(frame);
  }
  function scrolled(): void {
    if (held && scrollerOf(held.view).scrollTop !== held.scrolled) hold(held.view);
  }
  const options = { capture: true, passive: true, signal };
  document.addEventListener("pointerdown", used, options);
  document.addEventListener("keydown", used, options);
  document.addEventListener("scroll", scrolled, options);
}
