/** Merge any number of calls into one before the next paint. */
export function oncePerFrame(draw: () => void): () => void {
  let pending = false;
  return () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      draw();
    });
  };
}

/** Call at once, then at most every `interval` ms. The last arguments always get through. */
export function throttle<Args extends unknown[]>(
  action: (...args: Args) => void,
  interval: number,
): (...args: Args) => void {
  let resting = false;
  let waiting: Args | null = null;
  function call(...args: Args): void {
    waiting = resting ? args : null;
    if (resting) return;
    resting = true;
    setTimeout(() => {
      resting = false;
      if (waiting) call(...waiting);
    }, interval);
    action(...args);
  }
  return call;
}
