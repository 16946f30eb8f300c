import { expect, test } from "vitest";
import type { Gap } from "../../src/scheduler/blockers.js";
import { place } from "../../src/scheduler/placement.js";
import type { Kind } from "../../src/snapshot/kinds.js";
import { podIn, type Raw, snapshotOf } from "../support/objects.js";

export interface Row {
  readonly name: string;
  /** It holds a pod named `new`, which is the one to place. */
  readonly cluster: readonly Raw[];
  readonly minorVersion?: number;
  readonly unread?: readonly Kind[];
  /** For every node, all of its blockers, each by the fields that matter. */
  readonly want: Record<string, readonly object[]>;
  readonly gaps?: readonly Gap[];
}

export function named(...names: string[]): object[] {
  return names.map((name) => ({ name }));
}

export function testPlacements(rows: readonly Row[]): void {
  for (const { name, cluster, minorVersion, unread = [], want, gaps = [] } of rows) {
    test(name, () => {
      const snapshot = snapshotOf(cluster);
      snapshot.minorVersion = minorVersion;
      for (const kind of unread) snapshot.markUnread(kind, "forbidden");
      const placement = place(snapshot, podIn(snapshot, "new"));
      const got = Object.fromEntries(placement.verdicts.map(({ node, blockers }) => [node.name, blockers]));
      expect(Object.keys(got)).toEqual(Object.keys(want));
      expect(got).toMatchObject(want);
      expect(placement.gaps).toEqual(gaps);
    });
  }
}
