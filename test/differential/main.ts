import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { DEFAULT_SCHEDULER } from "../../src/snapshot/kinds/pod-spec.js";
import { disagreementsIn, snapshotOfRound } from "./compare.js";
import { Referee } from "./referee.js";

const PODS_PER_CLUSTER = 100;

const { values: options } = parseArgs({
  options: {
    bin: { type: "string", multiple: true },
    clusters: { type: "string", default: "20" },
    seed: { type: "string", default: "1" },
    record: { type: "string" },
  },
});

async function run(referee: Referee): Promise<number> {
  const totals = { pods: 0, podsForOneFilter: 0, nodeVerdicts: 0, disagreements: 0 };
  for (let index = 0; index < Number(options.clusters); index++) {
    const seed = `${referee.version}-${Number(options.seed) + index}`;
    const round = await referee.judge(seed, PODS_PER_CLUSTER);
    if (options.record) {
      mkdirSync(options.record, { recursive: true });
      writeFileSync(join(options.record, `${seed}.json.gz`), gzipSync(JSON.stringify(round)));
    }
    const snapshot = snapshotOfRound(round);
    for (const { spec } of snapshot.pods.waiting) {
      totals[spec.schedulerName === DEFAULT_SCHEDULER ? "pods" : "podsForOneFilter"]++;
      totals.nodeVerdicts += snapshot.nodes.length;
    }
    const disagreements = disagreementsIn(snapshot);
    for (const disagreement of disagreements) console.log(seed, disagreement);
    totals.disagreements += disagreements.length;
  }
  console.log(`Kubernetes ${referee.version}`, totals);
  return totals.pods > 0 ? totals.disagreements : 1;
}

for (const bin of options.bin ?? [undefined]) {
  const referee = await Referee.start(bin);
  if ((await run(referee).finally(() => referee.stop())) > 0) process.exitCode = 1;
}
