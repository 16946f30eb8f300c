import { preemptionOptions } from "../../scheduler/preemption.js";
import type { Pod } from "../../snapshot/kinds/pod.js";
import { compareRefs } from "../../snapshot/object-ref.js";
import type { Inquiry } from "../inquiry.js";
import { type Outcome, progressing } from "../outcome.js";
import { code, join, names, type Text, text } from "../text.js";
import { agreeing } from "../words.js";

function withEvidence(outcome: Outcome, more: Text): Outcome {
  const root = outcome.chain.at(-1);
  return root && !outcome.consequence
    ? { ...outcome, chain: [...outcome.chain.slice(0, -1), { ...root, evidence: join([root.evidence, more]) }] }
    : outcome;
}

/** Says, of a pod that fits no node, that preemption is under way or could free the room. */
export function withPreemption(inquiry: Inquiry, pod: Pod, outcome: Outcome): Outcome {
  const { snapshot } = inquiry;
  const node = snapshot.get("Node", pod.nominatedNodeName);
  const victims = [...snapshot.pods.onNode(pod.nominatedNodeName)]
    .filter((each) => each.deletedAt !== undefined && each.spec.priority < pod.spec.priority)
    .sort(compareRefs);
  if (node && victims.length > 0) {
    const stopping = text`${names(victims)} ${agreeing(victims.length, "is", "are")} stopping to make room for ${inquiry.who(pod)} on ${node}`;
    const began = victims.map(
      (each) =>
        snapshot.eventsAbout(each).find(({ reason }) => reason === "Preempted")?.firstSeen ??
        (each.deletedAt !== undefined && each.deletedAt <= inquiry.now ? each.deletedAt : pod.createdAt) ??
        0,
    );
    if (inquiry.isWithin("quick", Math.max(...began)))
      return progressing(
        text`Preemption is under way: ${stopping}.`,
        outcome.chain.map((link) => ({ ...link, advice: [] })),
      );
    const summary = text`Preemption has stalled: ${stopping}, and ${agreeing(victims.length, "has", "have")} not gone.`;
    return withEvidence(
      { ...outcome, summary, lever: undefined },
      text`${summary} Look at finalizers, grace periods and that node's kubelet.`,
    );
  }
  const option = preemptionOptions(snapshot, pod, inquiry.placementOf(pod));
  if (!option) return outcome;
  const why = pod.spec.mayPreempt
    ? text`, which the scheduler has not done so far`
    : text`, but the pod's ${code("preemptionPolicy")} is ${code("Never")}`;
  return withEvidence(outcome, text`Preempting ${names(option.victims)} would free the room on ${option.node}${why}.`);
}
