import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answerTo } from "../cases/answer.js";
import { ACTIONS, type Expectation } from "../cases/expectation.js";
import { faultsOf } from "../cases/faults.js";
import { readCases } from "../cases/folders.js";

/** Changes a recorded cluster's objects in place, or returns others. */
export type Edit = (items) => unknown;

/** What it shows, the recorded case, the edits, and what then differs in the expected answer. */
export type Variant = readonly [string, string, readonly Edit[], Partial<Expectation>];

export const NO_BUTTON = { offers: [], never: ACTIONS };
const CASES = readCases();

export function testVariants(variants: readonly Variant[]): void {
  test.each(variants)("%s", async (_, name, edits, changes) => {
    const base = CASES.find((each) => each.name === name);
    if (!base) throw new Error(`There is no case ${name}.`);
    let { items } = JSON.parse(readFileSync(base.clusterFile, "utf8"));
    for (const edit of edits) {
      const before = JSON.stringify(items);
      items = edit(items) ?? items;
      expect(JSON.stringify(items) === before, "an edit changed nothing").toBe(false);
    }
    const folder = mkdtempSync(join(tmpdir(), "why-pending-"));
    try {
      const clusterFile = join(folder, "cluster.json");
      writeFileSync(clusterFile, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
      const expected = { ...base.expected, mentions: [], ...changes };
      const answer = await answerTo({ name, clusterFile, expected });
      expect(faultsOf(answer, expected), answer.summary).toEqual([]);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });
}

/** In every name, key and message. */
export function replacing(from: string | RegExp, to: string): Edit {
  return (items) =>
    JSON.parse(JSON.stringify(items), (_, value) => {
      if (typeof value === "string") return value.replaceAll(from, to);
      if (value?.constructor !== Object) return value;
      return Object.fromEntries(Object.entries(value).map(([key, each]) => [key.replaceAll(from, to), each]));
    });
}

/** `what` is `Kind`, or `Kind/the start of a name`. */
function isOf(what: string, { kind, metadata }): boolean {
  return `${kind}/${metadata.name}`.startsWith(what.includes("/") ? what : `${what}/`);
}

export function changing(what: string, change: (object) => unknown): Edit {
  return (items) => {
    for (const item of items) if (isOf(what, item)) change(item);
  };
}

export function without(...what: string[]): Edit {
  return (items) => items.filter((item) => !what.some((each) => isOf(each, item)));
}

export function adding(...objects: object[]): Edit {
  return (items) => [...items, ...objects];
}

/** The objects of another recorded case. */
export function borrowing(name: string, ...what: string[]): Edit {
  const file = CASES.find((each) => each.name === name)?.clusterFile ?? name;
  const { items } = JSON.parse(readFileSync(file, "utf8"));
  return adding(...items.filter((item) => what.some((each) => isOf(each, item))));
}

/** Rewrites the events that have this reason. */
export function saying(reason: string, message: string, fields: object = {}): Edit {
  return changing("Event", (event) => event.reason === reason && Object.assign(event, { message }, fields));
}

export function minutesBefore(time: string, minutes: number): string {
  return new Date(Date.parse(time) - minutes * 60_000).toISOString();
}
