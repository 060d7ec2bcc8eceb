import { expect, test } from "vitest";
import { placeOf, type Traits } from "../src/explorer/data";
import { type Edits, present } from "../src/explorer/moves";

const curve = (...output: number[]) => ({
  output,
  probability: [],
  rival: [],
  rivalProbability: [],
  state: output,
  distance: output,
});
const scene = {
  path: curve(0, 5, 6),
  features: [
    { from: 1, steps: [1, 2, 4] },
    { from: 0, steps: [] },
  ],
} as unknown as Traits["_scene"];
const answer = {
  here: curve(0),
  position: 0,
  features: [
    { options: [], stops: [1, 2, 4], value: 1, curve: curve(0, 10, 20) },
    { options: ["a", "b"], stops: [], value: 0, curve: curve(0, 30) },
  ],
} as unknown as Traits["_answer"];
const output = (step: number | null, edits: Record<number, number | null>) => {
  const pairs: Edits = new Map(Object.entries(edits).map(([at, value]) => [Number(at), value]));
  return present(scene, answer, step, pairs).reading?.output;
};

test("a move that Python has computed ahead is read at once", () => {
  expect(output(null, { 0: 4 })).toBe(20);
  expect(output(null, { 0: 1, 1: 1 })).toBe(30);
  expect(output(1, {})).toBe(5);
  expect(present(scene, answer, 2, new Map()).values).toEqual([4, 0]);
});

test("any other move has no reading", () => {
  expect(output(null, { 0: 4, 1: 1 })).toBeUndefined();
  expect(output(null, { 0: 3 })).toBeUndefined();
  expect(output(null, { 0: null })).toBeUndefined();
  expect(output(1, { 1: 1 })).toBeUndefined();
});

test("a value is placed between uneven stops", () => {
  expect([-5, 1, 3, 4, 9].map((value) => placeOf([1, 2, 4], value))).toEqual([0, 0, 1.5, 2, 2]);
});
