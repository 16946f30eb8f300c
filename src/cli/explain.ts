import { isStuck } from "../lookup/answer.js";
import { answerQuestion } from "../lookup/question.js";
import { kindOf, parseTarget } from "../lookup/target.js";
import { ask, type ClusterFlags, failure } from "./ask.js";
import { diagnosisJson } from "./json.js";
import { EXIT, inertLines, write } from "./output.js";
import { settingOf } from "./setting.js";
import { diagnosisText } from "./terminal.js";

export async function explain(
  first: string,
  second: string | undefined,
  flags: ClusterFlags,
  program: string,
): Promise<number> {
  if (second !== undefined && !kindOf(first)) {
    throw failure(["explain takes one pod or workload. Give its namespace with -n, or use scan for several."]);
  }
  const parsed = parseTarget(second === undefined ? first : `${first}/${second}`, flags.namespace);
  if ("problem" in parsed) throw failure(parsed.problem);
  const { target } = parsed;
  const { answer, snapshot } = await ask(
    flags,
    { namespace: target.namespace, subject: target },
    (cluster, preferredNamespace) => answerQuestion(cluster, target, { preferredNamespace }),
  );
  if (answer.outcome !== "diagnosis") throw failure(answer.message);
  const { diagnosis, note } = answer;
  const shown = flags.json
    ? inertLines(JSON.stringify(diagnosisJson(diagnosis, note), null, 2))
    : diagnosisText(diagnosis, note, settingOf(flags, program, snapshot));
  await write(process.stdout, `${shown.trimEnd()}\n`);
  return isStuck(diagnosis) ? EXIT.stuck : EXIT.fine;
}
