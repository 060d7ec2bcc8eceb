// Python writes numbers wherever it can (views/labels.py). This is for those that only the browser
// sees, and tests/views/numbers.json holds the two to the same text.

/** A number to `digits` significant figures, keeping every digit before the point. */
export function formatNumber(value: number | null | undefined, digits = 3, signed = false): string {
  if (value == null || Number.isNaN(value)) return "missing";
  const sign = value < 0 ? "−" : signed && value > 0 ? "+" : "";
  const size = Math.abs(value) * (1 + Number.EPSILON);
  if (size === Infinity) return `${sign}∞`;
  if (size >= 10 ** digits - 0.5 && size < 1e7) return sign + Math.round(size).toLocaleString("en");
  const [lead, power] = size
    .toExponential(digits - 1)
    .split("e")
    .map(Number);
  if (power >= -4 && power < digits) return sign + Number(size.toPrecision(digits));
  return `${sign}${lead}e${power}`.replace("-", "−");
}

/** A probability in percent, which never rounds to a certainty. */
export function formatPercent(share: number): string {
  if (Number.isNaN(share)) return "missing";
  if (share < 0.001) return "< 0.1%";
  return share > 0.999 ? "> 99.9%" : `${(100 * share * (1 + Number.EPSILON)).toFixed(1)}%`;
}

/** Whether a name loses its start, and not its middle, when only the browser knows the room. */
export function isPath(name: string): boolean {
  return name.split(/[;|]| > /).length > 2;
}
