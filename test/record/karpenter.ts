import type { Stage, Stored } from "./stage.js";

export const KARPENTER_KINDS = ["nodepools", "nodeclaims"];
export const NODE_POOL = "karpenter.sh/nodepool";

/** Karpenter does not run here, so a loose definition of the kind will do, and the status is written with the rest. */
async function create(s: Stage, kind: string, name: string, fields: object): Promise<Stored> {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  await s.plane.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: `${plural}.karpenter.sh` },
    spec: { group: "karpenter.sh", scope: "Cluster", names: { kind, plural }, versions },
  });
  return s.create({ apiVersion: "karpenter.sh/v1", kind, metadata: { name }, ...fields });
}

export interface PoolOptions {
  readonly labels?: object;
  readonly taints?: object[];
  readonly limits?: object;
  readonly used?: object;
}

export function nodePool(s: Stage, name: string, { labels, taints, limits, used }: PoolOptions = {}): Promise<Stored> {
  const requirements = [{ key: "kubernetes.io/arch", operator: "In", values: ["amd64"] }];
  const conditions = [{ type: "Ready", status: "True", reason: "Ready", lastTransitionTime: s.time(0) }];
  return create(s, "NodePool", name, {
    spec: { limits, template: { metadata: { labels }, spec: { requirements, taints } } },
    status: { resources: used, conditions },
  });
}

/** Its machine has been launched, and has not joined the cluster. */
export function unregisteredClaim(s: Stage, pool: string, name: string): Promise<Stored> {
  const conditions = [
    { type: "Launched", status: "True", reason: "Launched", message: "" },
    { type: "Registered", status: "Unknown", reason: "NodeNotFound", message: "Node not registered with cluster" },
    { type: "Initialized", status: "Unknown", reason: "NodeNotFound", message: "Node not registered with cluster" },
  ].map((condition) => ({ ...condition, lastTransitionTime: s.time(10) }));
  return create(s, "NodeClaim", name, { metadata: { name, labels: { [NODE_POOL]: pool } }, status: { conditions } });
}
