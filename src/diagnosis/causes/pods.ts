import { hasEnded, type Pod } from "../../snapshot/kinds/pod.js";
import type { Inquiry } from "../inquiry.js";
import { fine, type Outcome } from "../outcome.js";
import { ago } from "../phrases.js";
import { text } from "../text.js";
import { ended } from "./ended.js";
import { withStaleRevision } from "./stale-revision.js";
import { starting } from "./starting.js";
import { unplaced } from "./unplaced.js";

/** The stages of a pod's life, each with its own rules. */
export function podOutcome(inquiry: Inquiry, pod: Pod): Outcome {
  if (hasEnded(pod)) return ended(inquiry, pod);
  if (pod.deletedAt !== undefined) {
    const overdue =
      !inquiry.isWithin("quick", pod.deletedAt) &&
      ` It was due to go ${ago(inquiry.now, pod.deletedAt)}: look at its finalizers and its node.`;
    return fine(text`${inquiry.who(pod)} is being deleted, and does not wait to start.${overdue}`);
  }
  return withStaleRevision(inquiry, pod, pod.nodeName ? starting(inquiry, pod) : unplaced(inquiry, pod));
}
