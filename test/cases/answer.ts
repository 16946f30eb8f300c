import { diagnosisJson } from "../../src/cli/json.js";
import { openCluster } from "../../src/cluster/open.js";
import { answerQuestion } from "../../src/lookup/question.js";
import { parseTarget } from "../../src/lookup/target.js";
import type { Answer } from "./faults.js";
import type { Case } from "./folders.js";

/** What `explain TARGET -n NAMESPACE --from cluster.json --json` prints. */
export async function answerTo({ name, clusterFile, expected }: Case): Promise<Answer> {
  const parsed = parseTarget(expected.target, expected.namespace);
  if (!("target" in parsed)) throw new Error(`${name} has a bad target.`);
  const cluster = openCluster({ name, files: [clusterFile] });
  await cluster.start();
  const answer = await answerQuestion(cluster, parsed.target);
  if (answer.outcome !== "diagnosis") throw new Error(`${name} got no diagnosis: ${JSON.stringify(answer)}`);
  return JSON.parse(JSON.stringify(diagnosisJson(answer.diagnosis)));
}
