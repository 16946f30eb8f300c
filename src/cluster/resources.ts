import { KINDS, type Kind } from "../snapshot/kinds.js";

export interface Resource {
  readonly kind: Kind;
  readonly group: string;
  /** The best first. */
  readonly versions: readonly [string, ...string[]];
  readonly plural: string;
  readonly namespaced: boolean;
  /** Many clusters do not serve it, and then have none. */
  readonly optional?: true;
  /** Little can be said without it. */
  readonly essential?: true;
}

const V1 = ["v1"] as const;
const CORE = { group: "", versions: V1 };
const APPS = { group: "apps", versions: V1 };
const STORAGE = { group: "storage.k8s.io", versions: V1 };
const DEVICES = {
  group: "resource.k8s.io",
  versions: ["v1", "v1beta2", "v1beta1", "v1alpha3"],
  optional: true,
} as const;
const KARPENTER = { group: "karpenter.sh", versions: ["v1", "v1beta1"], optional: true } as const;

const RESOURCES: Record<Kind, Omit<Resource, "kind">> = {
  Node: { ...CORE, plural: "nodes", namespaced: false, essential: true },
  Namespace: { ...CORE, plural: "namespaces", namespaced: false },
  Pod: { ...CORE, plural: "pods", namespaced: true, essential: true },
  Event: { ...CORE, plural: "events", namespaced: true },
  PersistentVolumeClaim: { ...CORE, plural: "persistentvolumeclaims", namespaced: true },
  PersistentVolume: { ...CORE, plural: "persistentvolumes", namespaced: false },
  ResourceQuota: { ...CORE, plural: "resourcequotas", namespaced: true },
  LimitRange: { ...CORE, plural: "limitranges", namespaced: true },
  Service: { ...CORE, plural: "services", namespaced: true },
  DaemonSet: { ...APPS, plural: "daemonsets", namespaced: true },
  Deployment: { ...APPS, plural: "deployments", namespaced: true },
  ReplicaSet: { ...APPS, plural: "replicasets", namespaced: true },
  StatefulSet: { ...APPS, plural: "statefulsets", namespaced: true },
  Job: { group: "batch", versions: V1, plural: "jobs", namespaced: true },
  StorageClass: { ...STORAGE, plural: "storageclasses", namespaced: false },
  CSINode: { ...STORAGE, plural: "csinodes", namespaced: false },
  CSIDriver: { ...STORAGE, plural: "csidrivers", namespaced: false },
  CSIStorageCapacity: { ...STORAGE, plural: "csistoragecapacities", namespaced: true },
  VolumeAttachment: { ...STORAGE, plural: "volumeattachments", namespaced: false },
  PriorityClass: { group: "scheduling.k8s.io", versions: V1, plural: "priorityclasses", namespaced: false },
  RuntimeClass: { group: "node.k8s.io", versions: V1, plural: "runtimeclasses", namespaced: false },
  ResourceClaim: { ...DEVICES, plural: "resourceclaims", namespaced: true },
  DeviceClass: { ...DEVICES, plural: "deviceclasses", namespaced: false },
  NodePool: { ...KARPENTER, plural: "nodepools", namespaced: false },
  NodeClaim: { ...KARPENTER, plural: "nodeclaims", namespaced: false },
};

export function resourceOf(kind: Kind): Resource {
  return { kind, ...RESOURCES[kind] };
}

/** All that is ever read, with the verbs get, list and watch. Secrets and ConfigMaps are not among them. */
export const READ_RESOURCES: readonly Resource[] = KINDS.map(resourceOf);

export function collectionPath({ group, plural }: Resource, version: string, namespace?: string): string {
  const base = group ? `/apis/${group}/${version}` : `/api/${version}`;
  return `${base}${namespace ? `/namespaces/${encodeURIComponent(namespace)}` : ""}/${plural}`;
}
