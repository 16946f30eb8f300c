import { afterAll, beforeAll, expect, test } from "vitest";
import { disagreementsIn, snapshotOfRound } from "./compare.js";
import { Referee } from "./referee.js";

let referee: Referee;
beforeAll(async () => {
  referee = await Referee.start();
});
afterAll(() => referee?.stop());

test.each(["quick-1", "quick-2", "quick-3"])("a real scheduler agrees on every pod of cluster %s", async (seed) => {
  const snapshot = snapshotOfRound(await referee.judge(seed, 60));
  expect(snapshot.pods.waiting.size).toBe(90);
  expect(disagreementsIn(snapshot)).toEqual([]);
});
