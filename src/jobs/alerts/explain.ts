import { z } from "zod";
import { type Alert, messageIdOf } from "../../alerts/alert.js";
import type { ServedCluster } from "../../bot/feature.js";
import type { Diagnosis } from "../../engine/diagnosis.js";
import { explainTogether } from "../../engine/explain.js";
import { restrict } from "../../engine/restrict.js";
import { explanationHeading, noteView } from "../../slack/alerts/alert-view.js";
import { audienceSchema, canSee, namespacesIn } from "../../slack/audience.js";
import { askerSchema } from "../../slack/request.js";
import { evidenceView } from "../../slack/views/answer.js";
import { notice, pack } from "../../slack/views/message.js";
import { defineJob } from "../job.js";
import { type Alerting, postKey } from "./alerting.js";
import { narrower } from "./watchers.js";

const data = z.object({
  alert: z.string(),
  /** The thread's note that this is, or else who pressed the button. */
  note: z.number().optional(),
  asker: askerSchema.optional(),
  audience: audienceSchema.optional(),
});

export const EXPLAIN_ALERT = defineJob({ name: "explain-alert", data });

async function diagnose(
  served: ServedCluster,
  alert: Alert,
  sees: (namespace: string) => boolean,
): Promise<Diagnosis | undefined> {
  const { cluster } = served;
  const [first, ...others] = alert.members
    .filter(({ workload }) => sees(workload.namespace ?? ""))
    .flatMap(({ subject, workload }) => [subject, workload].find((ref) => cluster.snapshot.find(ref)) ?? []);
  if (!first) return undefined;
  const options = await served.engineOptions();
  return cluster.snapshot.find(first) && explainTogether(cluster.snapshot, [first, ...others], options);
}

/** Puts the evidence, and the fixes with their buttons, in an alert's thread. */
export async function explainAlert(
  alerting: Alerting,
  served: ServedCluster,
  job: z.output<typeof data>,
  id: string,
): Promise<void> {
  const { platform } = alerting;
  const { asker } = job;
  const cluster = served.cluster.name;
  const alert = (await alerting.alerts.read(cluster)).alerts.find((each) => each.id === job.alert);
  const audience = [
    { cluster, namespaces: narrower(alert?.limit, job.audience && namespacesIn(job.audience, cluster)) },
  ];
  const sees = canSee(audience, cluster);
  const diagnosis = alert && (await diagnose(served, alert, sees));
  if (!alert || !diagnosis || diagnosis.state === "ok") {
    const health = served.cluster.health();
    const words = health.state === "current" ? "Nothing of that alert is stuck any longer." : health.problem;
    if (asker) await platform.outbox.tell({ id, asker, messages: [notice([words])] });
    return;
  }

  const thread = { key: postKey(messageIdOf(alert)) };
  const key = `${postKey(alert.id)}/${asker ? `asked/${id}` : `note/${job.note}`}`;
  const shown = restrict(diagnosis, sees);
  const heading = asker ? explanationHeading(shown, asker.user) : noteView(alert);
  const evidence = pack([...(heading ? [heading] : []), ...evidenceView(shown, { withoutNodeRemedies: true })]);
  const { channel } = alert;
  const { remedies } = diagnosis;
  const fixes = await platform.remedyPosts({ id, served, remedies, audience, channel, thread, key, user: asker?.user });
  const posts = [...evidence.map((message, index) => ({ key: `${key}/evidence/${index}`, message })), ...fixes];
  await platform.outbox.send({ id, channel, thread, posts, priority: asker ? "person" : "alert", asker });
}
