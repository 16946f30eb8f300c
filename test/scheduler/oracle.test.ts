import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { place } from "../../src/scheduler/placement.js";
import { parseSchedulerMessage } from "../../src/scheduler/scheduler-message.js";
import { podIn, snapshotOf } from "../support/objects.js";

const recorded = JSON.parse(gunzipSync(readFileSync("test/fixtures/oracle/1.34.json.gz")).toString());
const snapshot = snapshotOf(recorded.snapshot.items);

test("each recorded pod fits the nodes that the real scheduler found, and fails first on the same filters", () => {
  const verdicts = Object.entries<{ fits: string[]; message: string }>(recorded.verdicts);
  expect(verdicts.length).toBeGreaterThan(100);
  for (const [key, { fits, message }] of verdicts) {
    const [namespace, name] = key.split("/");
    const ours = place(snapshot, podIn(snapshot, name, namespace)).verdicts;
    const fitting = ours.filter(({ blockers }) => blockers.length === 0).map(({ node }) => node.name);
    expect(fitting, key).toEqual(fits);

    // One node can be short of several resources, so that filter's counts are not counts of nodes.
    const isOnePerNode = (filter?: string): boolean => filter !== undefined && filter !== "NodeResourcesFit";
    const theirFirsts = parseSchedulerMessage(message).reasons.flatMap(({ filter, count }) =>
      Array(count).fill(filter),
    );
    const ourFirsts = ours.map(({ blockers }) => blockers[0]?.filter);
    expect(ourFirsts.filter(isOnePerNode).sort(), key).toEqual(theirFirsts.filter(isOnePerNode).sort());
  }
});
