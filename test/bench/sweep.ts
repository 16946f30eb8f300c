import { randomUUID } from "node:crypto";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { AlertStore } from "../../src/alerts/alert-store.js";
import { decide } from "../../src/alerts/decide.js";
import { inTurns } from "../../src/alerts/in-turns.js";
import { observe } from "../../src/alerts/observation.js";
import { StuckIndex } from "../../src/alerts/stuck-index.js";
import { carryWaits } from "../../src/alerts/waits.js";
import { survey } from "../../src/engine/survey.js";
import { watcher } from "../alerts/world.js";
import { NOW, node, pod, snapshotOf, workload } from "../support/objects.js";
import { startMemoryRedis } from "../support/redis.js";

const times = <Item>(count: number, make: (n: number) => Item) => Array.from({ length: count }, (_, n) => make(n));
const UNSCHEDULABLE = { conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }] };

/** 1,000 nodes in 50 tainted pools, 25,000 pods that run, and 5,000 of 50 workloads that wait on 50 causes. */
function generate() {
  const nodes = times(1000, (n) =>
    node(`n${n}`, { labels: { pool: `p${n % 50}` }, taints: [`hold${n % 50}:NoSchedule`] }),
  );
  const running = times(25_000, (n) =>
    pod(`up-${n}`, { on: `n${n % 1000}`, labels: { app: `up${n % 250}` }, requests: { cpu: "50m" } }),
  );
  const waiting = times(50, (w) => {
    const template = { labels: { app: `w${w}` }, requests: { cpu: "100m" }, spec: { nodeSelector: { pool: `p${w}` } } };
    const owner = workload("StatefulSet", `w${w}`, { spec: { replicas: 100 }, template });
    return [owner, ...times(100, (n) => pod(`w${w}-${n}`, { ...template, owner, status: UNSCHEDULABLE }))];
  });
  return snapshotOf(nodes, running, waiting.flat());
}

const snapshot = generate();
const redis = await startMemoryRedis();
const [store, index] = [new AlertStore(redis.client), new StuckIndex(redis.client)];
const watchers = times(10, (n) => watcher({ channel: `C${n}` }));

for (let round = 1; round <= 6; round++) {
  const stalls = monitorEventLoopDelay({ resolution: 1 });
  stalls.enable();
  await sleep(20);
  const [started, cpu, now] = [performance.now(), process.cpuUsage(), NOW + round * 3000];
  const ledger = await store.read("bench");
  const seen = await observe(snapshot, survey(snapshot, { now }), now);
  const { waits, stuck } = carryWaits(ledger.waits, seen.stuck, now);
  const sweep = { cluster: "bench", snapshot, observation: { ...seen, stuck }, watchers, now, isPaused: false };
  const alerts = [];
  await inTurns(decide(ledger.alerts, { ...sweep, newId: randomUUID }), (decided) => alerts.push(...decided));
  await index.publish("bench", stuck);
  await store.replace(ledger, { alerts, waits });
  const { user, system } = process.cpuUsage(cpu);
  const figures = [performance.now() - started, (user + system) / 1000, stalls.max / 1e6].map(Math.round);
  console.log(
    `Sweep ${round}: ${figures[0]} ms (${figures[1]} of CPU), longest stall ${figures[2]} ms, ${alerts.length} alerts`,
  );
  stalls.disable();
}
await redis.stop();
