// The colours of base.css, for drawing on a canvas. Everything else uses the CSS variables.

export interface Theme {
  text: string;
  muted: string;
  line: string;
  background: string;
  surface: string;
  accent: string;
  warning: string;
  font: string;
  dark: boolean;
}

/** Read the theme at an element inside a widget. It must be on the page. */
export function readTheme(element: Element): Theme {
  const style = getComputedStyle(element);
  const colour = (name: string) => style.getPropertyValue(`--mistic-${name}`).trim();
  return {
    text: colour("text"),
    muted: colour("muted"),
    line: colour("line"),
    background: colour("background"),
    surface: colour("surface"),
    accent: colour("accent"),
    warning: colour("warning"),
    font: style.fontFamily,
    dark: style.colorScheme === "dark",
  };
}

export function onThemeChange(callback: () => void, signal: AbortSignal): void {
  const observer = new MutationObserver(callback);
  observer.observe(document.body, {
    attributeFilter: ["data-jp-theme-name", "data-jp-theme-light"],
  });
  signal.addEventListener("abort", () => observer.disconnect());
}
