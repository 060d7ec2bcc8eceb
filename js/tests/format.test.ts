// tests/views/test_labels.py holds Python to the same table.
import { expect, test } from "vitest";
import cases from "../../tests/views/numbers.json";
import { formatNumber, formatPercent, isPath } from "../src/shared/format";

test.each(cases.numbers)("%s to %s figures is %s", (value, digits, text) => {
  expect(formatNumber(Number(value), Number(digits))).toBe(text);
});

test.each(cases.signed)("%s with its sign is %s", (value, text) => {
  expect(formatNumber(Number(value), 3, true)).toBe(text);
});

test.each(cases.percents)("a share of %s is %s", (value, text) => {
  expect(formatPercent(Number(value))).toBe(text);
});

test.each(cases.paths)("that %s loses its start is %s", (name, path) => {
  expect(isPath(String(name))).toBe(path);
});
