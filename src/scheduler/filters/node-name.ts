import type { Blocker } from "../blockers.js";
import type { Attempt, NodeCheck } from "../filter.js";

export function nodeName({ pod }: Attempt): NodeCheck | undefined {
  if (!pod.nodeName) return undefined;
  const elsewhere: Blocker[] = [{ filter: "NodeName", wanted: pod.nodeName }];
  return (node) => (node.name === pod.nodeName ? [] : elsewhere);
}
