import { expect, test } from "vitest";
import { ruler } from "../src/heatmap/ticks";

const labels = (numbers: number[]) => ruler(numbers, 4).ticks.map(([, label]) => label);

test("ticks are round, and pass over gaps", () => {
  expect(labels([-0.2, NaN, 0.2])).toEqual(["−0.2", "−0.1", "0", "0.1", "0.2"]);
  expect(labels([NaN])).toEqual([]);
});

test.each([
  [5, 5],
  [1e9, 1e9 + 0.02],
  [-3e-8, 1e-8],
  [1995, 2003],
])("from %s to %s, each label reads back as its tick", (low, high) => {
  const { ticks } = ruler([low, high], 4);
  expect(ticks.length).toBeGreaterThan(1);
  for (const [at, label] of ticks)
    expect(Number(label.replaceAll("−", "-").replaceAll(",", ""))).toBe(at);
});
