import type { Node } from "../../snapshot/kinds/node.js";
import { isTolerated, repels, type Taint, type Toleration } from "../../snapshot/taint.js";
import type { Attempt, NodeCheck } from "../filter.js";

export function untoleratedTaints(node: Node, tolerations: readonly Toleration[]): Taint[] {
  return node.taints.filter((taint) => repels(taint) && !isTolerated(taint, tolerations));
}

export function taintToleration({ pod }: Attempt): NodeCheck {
  return (node) => untoleratedTaints(node, pod.spec.tolerations).map((taint) => ({ filter: "TaintToleration", taint }));
}
