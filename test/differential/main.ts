import { parseArgs } from "node:util";
import { DEFAULT_SCHEDULER } from "../../src/snapshot/kinds/pod-spec.js";
import { disagreementsIn, preemptionDisagreementsIn, type Round, snapshotOfRound } from "./compare.js";
import { record, recordedIn } from "./recording.js";
import { Referee } from "./referee.js";

const { values: options } = parseArgs({
  options: {
    bin: { type: "string", multiple: true },
    clusters: { type: "string", default: "18" },
    pods: { type: "string", default: "100" },
    seed: { type: "string", default: "1" },
    record: { type: "string" },
    replay: { type: "string" },
  },
});

async function* judgedRounds(): AsyncGenerator<Round> {
  for (const bin of options.bin ?? [undefined]) {
    const referee = await Referee.start(bin);
    try {
      for (let index = 0; index < Number(options.clusters); index++) {
        const round = await referee.judge(`${referee.version}-${Number(options.seed) + index}`, Number(options.pods));
        if (options.record) record(options.record, round);
        yield round;
      }
    } finally {
      await referee.stop();
    }
  }
}

const totals: Record<string, Record<string, number>> = {};
let failures = 0;
for await (const round of options.replay ? recordedIn(options.replay) : judgedRounds()) {
  const snapshot = snapshotOfRound(round);
  const waiting = [...snapshot.pods.waiting];
  const pods = waiting.filter(({ spec }) => spec.schedulerName === DEFAULT_SCHEDULER).length;
  const disagreements = disagreementsIn(snapshot);
  const onPreemption = preemptionDisagreementsIn(snapshot, round);
  for (const disagreement of [...disagreements, ...onPreemption]) console.log(round.seed, disagreement);
  failures += disagreements.length + onPreemption.length;
  const counts = {
    pods,
    podsForOneFilter: waiting.length - pods,
    nodeVerdicts: waiting.length * snapshot.nodes.length,
    disagreements: disagreements.length,
    couldPreempt: Object.keys(round.preemptible).length,
    onPreemption: onPreemption.length,
  };
  const version = round.seed.split("-")[0];
  totals[version] = Object.fromEntries(
    Object.entries(counts).map(([name, count]) => [name, count + (totals[version]?.[name] ?? 0)]),
  );
}
console.table(totals);
if (failures > 0 || Object.keys(totals).length === 0) process.exitCode = 1;
