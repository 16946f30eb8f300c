import { names, type Text, text } from "../diagnosis/text.js";
import { agreeing, counted } from "../diagnosis/words.js";
import type { NodeChange } from "../remedies/remedy.js";
import { undoEvicts } from "./change.js";
import type { Plan } from "./plan.js";

const EVICTED_NAMED_AT_MOST = 10;

export function capitalised([first = "", ...rest]: Text): Text {
  return [typeof first === "string" ? first.charAt(0).toUpperCase() + first.slice(1) : first, ...rest];
}

/** What an Undo means for the pods on the nodes. */
export function describeConsequences(change: NodeChange, consequences: Plan["consequences"]): Text {
  const { staying = [], evicted = [] } = consequences ?? {};
  if (change.action === "add-taint") return text`Any pod may then land there again.`;
  if (evicted.length > 0) {
    return text`${counted(evicted.length, "pod")} will be evicted: ${names(evicted, EVICTED_NAMED_AT_MOST)}.`;
  }
  if (undoEvicts(change)) return text`The taint evicts pods that do not tolerate it; none was there when last checked.`;
  if (staying.length === 0) return text`Pods placed meanwhile will stay.`;
  return text`The ${agreeing(staying.length, "pod", "pods")} placed meanwhile will stay: ${names(staying)}.`;
}
