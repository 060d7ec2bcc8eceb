import { expect, test } from "vitest";
import { type Dial, readAt, valueAlong } from "../src/counterfactual-path/data";

test("between two points, the class changes where the output crosses the threshold", () => {
  const curve = { output: [-1, 9], probability: [], state: [0, 1], distance: [0, 1] };
  expect(readAt(curve, 0.05, 0)).toMatchObject({ output: -0.5, state: 0 });
  expect(readAt(curve, 0.2, 0)).toMatchObject({ output: 1, state: 1 });
  expect(readAt(curve, 7, 0).output).toBe(9);
});

test("on the way, whole numbers stay whole, categories jump and gaps stay", () => {
  const count = { options: [], whole: true } as unknown as Dial;
  const kind = { options: ["a", "b", "c"] } as Dial;
  expect(valueAlong(count, { from: 1, to: 4 }, 0.4)).toBe(2);
  expect([0.4, 0.6].map((share) => valueAlong(kind, { from: 0, to: 2 }, share))).toEqual([0, 2]);
  expect(valueAlong(count, { from: null, to: 4 }, 0.9)).toBeNull();
});
