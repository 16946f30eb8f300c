import type { EngineOptions } from "../../src/engine/diagnosis.js";
import { explain } from "../../src/engine/explain.js";
import type { NodeRemedy, Remedy } from "../../src/remedies/remedy.js";
import { NOW, node, pod, type Raw, snapshotOf, workload } from "../support/objects.js";

export const MAINTENANCE = "maintenance=true:NoSchedule";
export const CONTROL_PLANE = "node-role.kubernetes.io/control-plane";

export function controlPlane(name: string, taints = [`${CONTROL_PLANE}:NoSchedule`]): Raw {
  return node(name, { labels: { [CONTROL_PLANE]: "" }, taints });
}

export function cordoned(name: string, parts: Parameters<typeof node>[1] = {}): Raw {
  return node(name, {
    ...parts,
    taints: ["node.kubernetes.io/unschedulable:NoSchedule"],
    spec: { unschedulable: true },
  });
}

/** A pod that the scheduler has tried. It leaves no message, so there is none to disagree with. */
export function waiting(name: string, parts: Parameters<typeof pod>[1] = {}): Raw {
  const conditions = [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }];
  return pod(name, { ...parts, status: { conditions, ...parts.status } });
}

/** A ReplicaSet, and its waiting pods `NAME-FROM` onwards. */
export function replicas(name: string, count: number, parts: Parameters<typeof pod>[1] = {}, from = 0): Raw[] {
  const labels = { app: name };
  const { namespace = "default" } = parts;
  const owner = workload("ReplicaSet", name, { namespace, spec: { replicas: count }, template: { ...parts, labels } });
  return [
    owner,
    ...Array.from({ length: count }, (_, i) => waiting(`${name}-${from + i}`, { ...parts, labels, owner })),
  ];
}

export function remade(raw: Raw): Raw {
  return { ...raw, metadata: { ...raw.metadata, uid: "another" } };
}

export function ask(objects: (Raw | Raw[])[], name = "web-0", options: Partial<EngineOptions> = {}) {
  return explain(snapshotOf(...objects), { kind: "Pod", namespace: "default", name }, { now: NOW, ...options });
}

export function buttonsOf({ remedies }: { remedies: readonly Remedy[] }): NodeRemedy[] {
  return remedies.filter((remedy) => remedy.action !== "manual");
}
