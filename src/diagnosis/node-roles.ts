import { conditionOf } from "../snapshot/kinds/fields.js";
import { isReady, type Node } from "../snapshot/kinds/node.js";
import type { Inquiry } from "./inquiry.js";
import { kindOfTaint } from "./known-taints.js";

const ROLE = "node-role.kubernetes.io/";
const CONTROL_PLANE_ROLES = ["control-plane", "controlplane", "master"];
const TROUBLE_CONDITIONS = ["MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"];

export function isControlPlane(node: Node): boolean {
  return (
    CONTROL_PLANE_ROLES.some((role) => node.labels.has(ROLE + role)) ||
    node.taints.some((taint) => kindOfTaint(taint).family === "control-plane")
  );
}

export function isLabelledWorker(node: Node): boolean {
  return node.labels.has(`${ROLE}worker`);
}

export function workersOf(inquiry: Inquiry): readonly Node[] {
  return inquiry.remember("workers", () =>
    inquiry.snapshot.nodes.filter((node) => !isControlPlane(node) && !node.labels.has(`${ROLE}etcd`)),
  );
}

/** Ready, under no pressure, and not on its way out. */
export function isHealthy(node: Node): boolean {
  return (
    isReady(node) &&
    node.deletedAt === undefined &&
    TROUBLE_CONDITIONS.every((type) => conditionOf(node, type)?.status !== "True") &&
    node.taints.every((taint) => !["leaving", "unreachable"].includes(kindOfTaint(taint).family))
  );
}
