import fc from "fast-check";
import { expect, test } from "vitest";
import { formatAmount, parseMilli, toSchedulerUnits } from "../../src/snapshot/quantity.js";

const SEEDED = { seed: 1, numRuns: 500 };
const natural = fc.bigInt({ min: 0n, max: 2n ** 63n });

test.each([
  ["100m", 100n],
  [".5", 500n],
  ["5.", 5000n],
  ["+1k", 1_000_000n],
  ["1.5Ki", 1_536_000n],
  ["1e3", 1_000_000n],
  ["1E3", 1_000_000n],
  ["1E", 10n ** 21n],
  ["12e-3", 12n],
  ["1n", 1n],
  ["0.0001", 1n],
  ["9007199254740993", 9_007_199_254_740_993_000n],
])("%s is %s thousandths", (text, want) => {
  expect(parseMilli(text)).toBe(want);
});

test.each(["", "Gi", "1K", "1GB", "1gi", "1 Gi", "1.2.3", "1e", "1e3Ki", "0x10", "1\n", "1e99999"])(
  "%j is no quantity",
  (text) => {
    expect(parseMilli(text)).toBeUndefined();
  },
);

test("each suffix multiplies exactly", () => {
  const property = fc.property(natural, fc.integer({ min: 1, max: 6 }), (amount, step) => {
    const milli = amount * 1000n;
    expect(parseMilli(`${amount}${"kMGTPE"[step - 1]}`)).toBe(milli * 1000n ** BigInt(step));
    expect(parseMilli(`${amount}${"KMGTPE"[step - 1]}i`)).toBe(milli * 1024n ** BigInt(step));
    expect(parseMilli(`${amount}e${step}`)).toBe(milli * 10n ** BigInt(step));
  });
  fc.assert(property, SEEDED);
});

test("rounding goes up, by less than one unit", () => {
  const property = fc.property(natural, (amount) => {
    for (const rounded of [parseMilli(`${amount}u`), toSchedulerUnits("memory", amount)]) {
      expect(rounded * 1000n - amount).toBeGreaterThanOrEqual(0n);
      expect(rounded * 1000n - amount).toBeLessThan(1000n);
    }
  });
  fc.assert(property, SEEDED);
});

test("whatever it accepts has the value that plain arithmetic gives", () => {
  const text = fc.string({ unit: fc.constantFrom(..."0123456789..+-eE"), maxLength: 6 });
  const property = fc.property(text, (candidate) => {
    const milli = parseMilli(candidate);
    const want = Number(candidate.replace(/E$/, "e18")) * 1000;
    if (milli === undefined || !Number.isFinite(want)) return;
    expect(Math.abs(Number(milli) - want)).toBeLessThanOrEqual(1 + Math.abs(want) * 1e-12);
  });
  fc.assert(property, { ...SEEDED, numRuns: 3000 });
});

test("a shown amount is never more than the real one, nor 1% less", () => {
  const property = fc.property(natural, (bytes) => {
    const shown = parseMilli(formatAmount("memory", bytes).replace(/ (bytes)?/, "")) / 1000n;
    expect(shown).toBeLessThanOrEqual(bytes);
    expect(shown * 100n).toBeGreaterThanOrEqual(bytes * 99n - 100n);
  });
  fc.assert(property, SEEDED);
});

test("any text is either refused or a quantity that survives being written again", () => {
  const scrap = fc.oneof(
    fc.constantFrom(..."0159.+-eEmnukKMGi", "Ki", "999"),
    fc.string({ unit: "binary", maxLength: 1 }),
  );
  const property = fc.property(fc.array(scrap, { maxLength: 6 }), (scraps) => {
    const milli = parseMilli(scraps.join(""));
    if (milli !== undefined && String(milli).length < 60) expect(parseMilli(`${milli}m`)).toBe(milli);
  });
  fc.assert(property, { ...SEEDED, numRuns: 5000 });
});

test.each(["9", "0.", "1e9"])("ten megabytes of %j are refused", (scrap) => {
  expect(parseMilli(scrap.repeat(1e7 / scrap.length))).toBeUndefined();
});
