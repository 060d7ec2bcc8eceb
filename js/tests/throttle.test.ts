import { expect, test, vi } from "vitest";
import { throttle } from "../src/shared/throttle";

test("the first call passes at once, and of the rest only the last", () => {
  vi.useFakeTimers();
  const seen: number[] = [];
  const call = throttle((value: number) => seen.push(value), 50);
  [1, 2, 3].forEach((value) => call(value));
  expect(seen).toEqual([1]);
  vi.runAllTimers();
  expect(seen).toEqual([1, 3]);
});
