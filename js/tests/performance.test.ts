import { expect, test } from "vitest";
import { countsAt, type Cut, share, stopOf } from "../src/performance/data";

const cut = {
  levels: [0.1, 0.5, 0.9],
  cases: 10,
  others: 20,
  counts: [
    { hits: [10, 7, 1], alarms: [15, 3, 0], assessed: [8, 4] },
    { hits: [], alarms: [], assessed: [5, 5] },
  ] as Cut["counts"],
};

test("counts come from the nearest stop, or are those assessed", () => {
  expect(countsAt(cut, 0, stopOf(cut, 0.4))).toEqual({
    hits: 7,
    misses: 3,
    alarms: 3,
    cleared: 17,
  });
  expect(countsAt(cut, 0, stopOf(cut, null))?.hits).toBe(8);
  expect(countsAt(cut, 1, 0)).toBeNull();
});

test("a share is 100% only if nothing is left", () => {
  expect([share(5, 0), share(99999, 1), share(0, 0)]).toEqual(["100%", "> 99.9%", "undefined"]);
});
