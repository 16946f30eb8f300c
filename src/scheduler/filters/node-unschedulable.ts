import { CORDON_TAINT, isTolerated } from "../../snapshot/taint.js";
import type { Blocker } from "../blockers.js";
import type { Attempt, NodeCheck } from "../filter.js";

const CORDONED: readonly Blocker[] = [{ filter: "NodeUnschedulable" }];

/** A pod that tolerates the cordon's taint passes, whether or not the node carries that taint yet. */
export function nodeUnschedulable({ pod }: Attempt): NodeCheck | undefined {
  if (isTolerated(CORDON_TAINT, pod.spec.tolerations)) return undefined;
  return (node) => (node.unschedulable ? CORDONED : []);
}
