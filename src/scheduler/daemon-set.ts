import type { Node } from "../snapshot/kinds/node.js";
import type { PodSpec } from "../snapshot/kinds/pod-spec.js";
import type { Workload } from "../snapshot/kinds/workload.js";
import type { Toleration } from "../snapshot/taint.js";
import { untoleratedTaints } from "./filters/taint-toleration.js";
import { unmetNodeRules } from "./node-matching.js";

function tolerating(condition: string, effect: string): Toleration {
  return { key: `node.kubernetes.io/${condition}`, operator: "Exists", value: "", effect };
}

/** `not-ready:NoSchedule` is not among them, so a network plugin has to tolerate that itself. */
const AUTOMATIC = [
  tolerating("not-ready", "NoExecute"),
  tolerating("unreachable", "NoExecute"),
  tolerating("disk-pressure", "NoSchedule"),
  tolerating("memory-pressure", "NoSchedule"),
  tolerating("pid-pressure", "NoSchedule"),
  tolerating("unschedulable", "NoSchedule"),
];
const WITH_HOST_NETWORK = tolerating("network-unavailable", "NoSchedule");

/** What a DaemonSet's pods tolerate: the template's own tolerations, and those that the controller adds. */
export function daemonTolerations(spec: PodSpec): Toleration[] {
  return [...spec.tolerations, ...AUTOMATIC, ...(spec.hostNetwork ? [WITH_HOST_NETWORK] : [])];
}

/** Whether the controller would create a pod for the node. It looks at neither resources nor ports. */
export function wantsDaemonPod({ template: { spec, nodeName } }: Workload, node: Node): boolean {
  if (nodeName && nodeName !== node.name) return false;
  return unmetNodeRules(spec, node).length === 0 && untoleratedTaints(node, daemonTolerations(spec)).length === 0;
}
