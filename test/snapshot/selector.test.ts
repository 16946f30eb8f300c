import fc from "fast-check";
import { expect, test } from "vitest";
import { matchesSelector, satisfies, selectorOf } from "../../src/snapshot/selector.js";
import { pod, podIn, snapshotOf } from "../support/objects.js";

const SEEDED = { seed: 1, numRuns: 300 };
const key = fc.constantFrom("app", "tier", "constructor");
const value = fc.constantFrom("", "a", "b", "1");
const labels = fc.dictionary(key, value, { noNullPrototype: true });
const values = fc.array(value, { minLength: 1, maxLength: 3 });
const selector = fc.array(
  fc.record({ key, values, operator: fc.constantFrom("In", "NotIn", "Exists", "DoesNotExist") }),
  { maxLength: 3 },
);
const mapOf = (record: Record<string, string>) => new Map(Object.entries(record));

test("NotIn and DoesNotExist are the opposites of In and Exists, for a missing label too", () => {
  const property = fc.property(values, fc.option(value, { nil: undefined }), (listed, actual) => {
    const holds = (operator: string) => satisfies({ key: "k", operator, values: listed }, actual);
    expect([holds("In"), holds("NotIn")]).toEqual([listed.includes(actual), !listed.includes(actual)]);
    expect([holds("Exists"), holds("DoesNotExist")]).toEqual([actual !== undefined, actual === undefined]);
  });
  fc.assert(property, SEEDED);
});

test("Gt and Lt are strict and exact over 64 bits", () => {
  const bound = fc.bigInt({ min: 1n, max: 2n ** 63n - 2n });
  const property = fc.property(bound, fc.constantFrom(-1n, 0n, 1n), (limit, offset) => {
    const holds = (operator: string) => satisfies({ key: "k", operator, values: [`${limit}`] }, `${limit + offset}`);
    expect([holds("Gt"), holds("Lt")]).toEqual([offset > 0n, offset < 0n]);
  });
  fc.assert(property, SEEDED);
});

test.each(["", "1.5", "1e3", "0x10", " 7", "9223372036854775808", undefined])("%j is not greater than 0", (actual) => {
  expect(satisfies({ key: "k", operator: "Gt", values: ["0"] }, actual)).toBe(false);
});

test("labels match their own selector and the empty one, and never an absent one", () => {
  const property = fc.property(labels.map(mapOf), (own) => {
    expect([selectorOf(own), [], undefined].map((each) => matchesSelector(each, own))).toEqual([true, true, false]);
  });
  fc.assert(property, SEEDED);
});

test("the index finds the pods that a scan finds, also during and after a what-if", () => {
  const property = fc.property(fc.array(labels, { minLength: 1 }), selector, (allLabels, wanted) => {
    const snapshot = snapshotOf(allLabels.map((each, index) => pod(`p${index}`, { labels: each })));
    const check = (): void => {
      const scanned = snapshot.all("Pod").filter((each) => matchesSelector(wanted, each.labels));
      expect(new Set(snapshot.pods.matching("default", wanted))).toEqual(new Set(scanned));
    };
    check();
    snapshot.suppose({ remove: [podIn(snapshot, "p0")] }, check);
    check();
    expect(snapshot.count("Pod")).toBe(allLabels.length);
  });
  fc.assert(property, SEEDED);
});
