/** A number to a few significant digits, with a real minus sign; a dash if it is missing. */
export function formatNumber(value: number | null | undefined, digits = 3): string {
  if (value == null || !Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  let text = value.toPrecision(digits);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) text = value.toExponential(digits - 1);
  else if (Number.isInteger(value) || Number(text.replace("-", "")) >= 10 ** digits)
    text = value.toFixed(0);
  return text.replaceAll("-", "−");
}
