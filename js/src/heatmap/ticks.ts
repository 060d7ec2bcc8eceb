import { formatNumber } from "../shared/format";

import type { LogAxis } from "./data";

export interface Ruler {
  low: number;
  high: number;
  ticks: [at: number, label: string][];
}

/** Where a value lies on a column's axis. */
export function along(axis: LogAxis | null, value: number): number {
  return axis ? Math.asinh(value / axis.knee) : value;
}

/** A padded range around the finite numbers, with about `count` round ticks. */
export function ruler(numbers: number[], count: number): Ruler {
  let [low, high] = [Infinity, -Infinity];
  for (const number of numbers)
    if (Number.isFinite(number)) [low, high] = [Math.min(low, number), Math.max(high, number)];
  if (low > high) return { low: 0, high: 1, ticks: [] };
  const pad = (high - low) * 0.05 || Math.abs(low) * 0.1 || 1;
  [low, high] = [low - pad, high + pad];

  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.8)!;
  const digits = Math.floor(Math.log10(Math.max(-low, high)) - Math.log10(power)) + 1;
  const ticks: Ruler["ticks"] = [];
  for (let multiple = Math.ceil(low / step); multiple * step <= high; multiple++) {
    const tick = Number((multiple * step).toPrecision(15));
    ticks.push([tick, formatNumber(tick, digits)]);
  }
  return { low, high, ticks };
}
