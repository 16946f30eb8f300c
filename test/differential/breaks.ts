import type { FilterName } from "../../src/scheduler/blockers.js";
import type { Filter } from "../../src/scheduler/filter.js";
import type { Pod } from "../../src/snapshot/kinds/pod.js";
import type { PodSpec } from "../../src/snapshot/kinds/pod-spec.js";
import { FILTER_NAMES } from "./profiles.js";

type Break = (filter: Filter) => Filter;

const passingEverything: Break = () => () => undefined;
const ignoringNominees: Break = (filter) => (attempt) => {
  const check = filter(attempt);
  return check && ((node) => check(node, []));
};
const overlooking =
  (reason: string): Break =>
  (filter) =>
  (attempt) => {
    const check = filter(attempt);
    return check && ((node, nominated) => check(node, nominated).filter((each) => each.reason !== reason));
  };
const misreadingPod =
  (change: (pod: Pod) => Partial<Pod>): Break =>
  (filter) =>
  (attempt) =>
    filter({ ...attempt, pod: { ...attempt.pod, ...change(attempt.pod) } });
const misreading = (change: (spec: PodSpec) => Partial<PodSpec>): Break =>
  misreadingPod(({ spec }) => ({ spec: { ...spec, ...change(spec) } }));
const spreadWith = (fields: object): Break =>
  misreading(({ spread }) => ({ spread: spread.map((each) => ({ ...each, ...fields })) }));
const overlookingEach = (filter: FilterName, reasons: string[]): [FilterName, string, Break][] =>
  reasons.map((reason) => [filter, `overlooks ${reason}`, overlooking(reason)]);

/** Ways to get a filter wrong. The comparison must notice each. */
export const BREAKS: [FilterName, string, Break][] = [
  // A pod that names its node never meets the scheduler, so NodeName can be broken only the other way.
  ["NodeName", "blocks a pod that names no node", misreadingPod(() => ({ nodeName: "node-0" }))],
  ...FILTER_NAMES.filter((name) => name !== "NodeName").map((name) => [name, "passes everything", passingEverything]),
  ...[
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "PodTopologySpread",
    "InterPodAffinity",
  ].map((name) => [name, "ignores nominated pods", ignoringNominees]),
  ["NodeUnschedulable", "ignores tolerations", misreading(() => ({ tolerations: [] }))],
  [
    "TaintToleration",
    "ignores effects",
    misreading(({ tolerations }) => ({ tolerations: tolerations.map((each) => ({ ...each, effect: "" })) })),
  ],
  ["PodTopologySpread", "ignores minDomains", spreadWith({ minDomains: 1 })],
  ["PodTopologySpread", "ignores matchLabelKeys", spreadWith({ matchLabelKeys: [] })],
  ["PodTopologySpread", "ignores nodeAffinityPolicy", spreadWith({ honorsAffinity: true })],
  ["PodTopologySpread", "ignores nodeTaintsPolicy", spreadWith({ honorsTaints: false })],
  [
    "InterPodAffinity",
    "ignores namespace selectors",
    misreading(({ podAffinity }) => ({
      podAffinity: podAffinity.map((each) => ({ ...each, namespaceSelector: undefined })),
    })),
  ],
  ...overlookingEach("NodeAffinity", ["selector", "affinity", "pinned"]),
  ...overlookingEach("VolumeRestrictions", ["disk", "read-write-once-pod"]),
  ...overlookingEach("VolumeBinding", ["claim-missing", "claim-deleting", "claim-not-owned", "claim-unbound"]),
  ...overlookingEach("VolumeBinding", ["volume-missing", "node-conflict", "other-node-selected", "no-volume"]),
  ...overlookingEach("VolumeBinding", ["topology-not-allowed", "no-capacity"]),
  ...overlookingEach("PodTopologySpread", ["missing-label", "skew"]),
  ...overlookingEach("InterPodAffinity", ["affinity", "anti-affinity", "repelled"]),
  ...overlookingEach("DynamicResources", ["allocated-elsewhere", "class-missing"]),
];

type Blindness = (key: string, value, holder) => unknown;

const without =
  (...keys: string[]): Blindness =>
  (key, value) =>
    keys.includes(key) ? undefined : value;
const within =
  (kind: string, change: (object) => object): Blindness =>
  (_, value) =>
    value?.kind === kind && value.metadata ? { ...value, ...change(value) } : value;
const isTerminating = ({ metadata }) => metadata.deletionTimestamp !== undefined;
const alive = ({ metadata }) => ({ metadata: { ...metadata, deletionTimestamp: undefined } });

/**
 * Details to hide from our side, as replacers for JSON.stringify. Where hiding one changes a verdict,
 * the generator produces it and the comparison depends on it.
 */
export const DETAILS: Record<string, Blindness> = {
  sidecars: without("restartPolicy"),
  "ordinary init containers": (key, value) =>
    key === "initContainers" ? value.filter(({ restartPolicy }) => restartPolicy) : value,
  overhead: without("overhead"),
  "pod-level requests": within("Pod", ({ spec }) => ({ spec: { ...spec, resources: undefined } })),
  "a resize": without("containerStatuses", "initContainerStatuses"),
  "a resize's allocated resources": without("allocatedResources"),
  "an infeasible resize": (_, value) => (value === "Infeasible" ? "Deferred" : value),
  "the last millicore": (_, value) => (value === "2001m" ? "2" : value),
  "a byte, or a fraction of one": (key, value) => (key === "memory" && ["1", "400m"].includes(value) ? "0" : value),
  "the difference between G and Gi": (key, value) => (key === "memory" ? value.replace(/G$/, "Gi") : value),
  "huge pages": without("hugepages-2Mi"),
  "a port's address": without("hostIP"),
  "a port's protocol": without("protocol"),
  nominations: without("nominatedNodeName"),
  "that a pod is terminating": within("Pod", alive),
  "the room that a terminating pod takes": within("Pod", (pod) =>
    isTerminating(pod) ? { status: { phase: "Failed" } } : {},
  ),
  "that a pod has ended": (_, value) => (value === "Succeeded" || value === "Failed" ? "Running" : value),
  "a term's namespaces": without("namespaces"),
  "a term's namespace selector": without("namespaceSelector"),
  "ephemeral volumes": without("ephemeral"),
  "storage capacity": without("storageCapacity"),
  "the largest volume size": without("maximumVolumeSize"),
  "a volume's mode": without("volumeMode"),
  "a volume's attributes class": without("volumeAttributesClassName"),
  "a volume's reservation": without("claimRef"),
  "that a volume is being deleted": within("PersistentVolume", alive),
  "leftover attachments": without("attacher"),
  "CSI migration": without("storage.alpha.kubernetes.io/migrated-plugins"),
  "a pod's device claims": without("resourceClaims"),
};
