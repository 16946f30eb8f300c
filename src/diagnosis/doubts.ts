import type { Pod } from "../snapshot/kinds/pod.js";
import { DEFAULT_SCHEDULER } from "../snapshot/kinds/pod-spec.js";
import type { Kind } from "../snapshot/kinds.js";
import type { Inquiry } from "./inquiry.js";
import { schedulerView } from "./scheduler-view.js";
import { code, quote, type Text, text } from "./text.js";

export function unreadNote({ snapshot }: Inquiry, kind: Kind): Text {
  return text`${kind} objects could not be checked: ${snapshot.whyUnread(kind) ?? "not read"}.`;
}

/** The reasons not to trust our verdict on where a pod fits. Any of them withholds a button. */
export function doubtsAbout(inquiry: Inquiry, pod: Pod): Text[] {
  const placement = inquiry.placementOf(pod);
  const view = schedulerView(inquiry, pod, placement);
  const { schedulerName } = pod.spec;
  const unread = new Set([
    ...(["Node", "Pod"] as const).filter((kind) => !inquiry.snapshot.knows(kind)),
    ...placement.gaps.flatMap((gap) => (gap.type === "unread" ? [gap.kind] : [])),
  ]);
  const doubts = [...unread].map((kind) => unreadNote(inquiry, kind));
  if (placement.gaps.some(({ type }) => type === "device-allocation"))
    doubts.push(text`Only the scheduler can tell whether the pod's devices can be allocated.`);
  if (schedulerName !== DEFAULT_SCHEDULER)
    doubts.push(
      text`The pod belongs to the scheduler ${code(schedulerName)}, whose rules may differ from the default filters used here.`,
    );
  if (view && (view.differs || doubts.length > 0)) {
    doubts.push(
      text`${view.differs ? "The scheduler's last word differs from this verdict" : "The scheduler says"}: ${quote(view.message)}`,
    );
  }
  return doubts;
}
