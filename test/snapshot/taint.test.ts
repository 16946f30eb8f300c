import fc from "fast-check";
import { expect, test } from "vitest";
import { tolerates } from "../../src/snapshot/taint.js";

const SEEDED = { seed: 1, numRuns: 300 };
const taint = fc.record({
  key: fc.constantFrom("a", "example.com/b"),
  value: fc.constantFrom(undefined, "", "x", "X"),
  effect: fc.constantFrom("NoSchedule", "NoExecute", "PreferNoSchedule"),
});

test("a toleration copied from one taint tolerates another only if the two are alike", () => {
  const property = fc.property(taint, taint, (a, b) => {
    const copy = { ...a, value: a.value ?? "", operator: "Equal" };
    expect(tolerates(copy, b)).toBe(a.key === b.key && a.effect === b.effect && (a.value || "") === (b.value || ""));
  });
  fc.assert(property, SEEDED);
});

test("Exists ignores the value, an empty effect ignores the effect, and an empty key ignores the key", () => {
  const property = fc.property(taint, taint, (a, b) => {
    const exists = (key: string, effect: string) => tolerates({ key, effect, operator: "Exists", value: "" }, b);
    expect([exists(a.key, ""), exists("", a.effect), exists("", "")]).toEqual([
      a.key === b.key,
      a.effect === b.effect,
      true,
    ]);
  });
  fc.assert(property, SEEDED);
});

test.each([
  ["Gt", "10", true],
  ["Gt", "9", false],
  ["Lt", "-1", true],
  ["Lt", "9", false],
  ["Gt", "010", false],
  ["Gt", "+10", false],
  ["Near", "10", false],
])("%s 9 against the value %s is %s", (operator, value, want) => {
  expect(tolerates({ key: "k", operator, value: "9", effect: "" }, { key: "k", value, effect: "NoSchedule" })).toBe(
    want,
  );
});
