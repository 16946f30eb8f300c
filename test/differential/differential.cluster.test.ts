import { afterAll, beforeAll, expect, test } from "vitest";
import { disagreementsIn, preemptionDisagreementsIn, snapshotOfRound } from "./compare.js";
import { Referee } from "./referee.js";

let referee: Referee;
beforeAll(async () => {
  referee = await Referee.start();
});
afterAll(() => referee?.stop());

test.each(["quick-1", "quick-2", "quick-3"])("a real scheduler agrees on every pod of cluster %s", async (seed) => {
  const round = await referee.judge(seed, 60);
  const snapshot = snapshotOfRound(round);
  expect(snapshot.pods.waiting.size).toBe(90);
  expect(disagreementsIn(snapshot)).toEqual([]);
  expect(preemptionDisagreementsIn(snapshot, round)).toEqual([]);
});
