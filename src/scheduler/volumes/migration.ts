import type { Node } from "../../snapshot/kinds/node.js";
import type { PersistentVolume } from "../../snapshot/kinds/storage.js";
import type { NodeSelectorTerm } from "../../snapshot/selector.js";
import type { Snapshot } from "../../snapshot/snapshot.js";

export const BETA_PREFIX = "failure-domain.beta.kubernetes.io/";
export const STABLE_PREFIX = "topology.kubernetes.io/";

/** The in-tree volume plugins that a CSI driver replaced, and the label under which that driver reports zones. */
export const SUCCESSORS: readonly { readonly plugin: string; readonly driver: string; readonly zoneKey?: string }[] = [
  { plugin: "kubernetes.io/aws-ebs", driver: "ebs.csi.aws.com", zoneKey: "topology.ebs.csi.aws.com/zone" },
  { plugin: "kubernetes.io/gce-pd", driver: "pd.csi.storage.gke.io", zoneKey: "topology.gke.io/zone" },
  {
    plugin: "kubernetes.io/cinder",
    driver: "cinder.csi.openstack.org",
    zoneKey: "topology.cinder.csi.openstack.org/zone",
  },
  { plugin: "kubernetes.io/azure-disk", driver: "disk.csi.azure.com" },
];

/** Zones come from the affinity where it lists any, and else from the volume's label. */
function translate({ nodeAffinity, labels }: PersistentVolume, zoneKey: string): PersistentVolume["nodeAffinity"] {
  const prefixes = [STABLE_PREFIX, BETA_PREFIX];
  const requirements = nodeAffinity?.flatMap(({ expressions }) => expressions) ?? [];
  const prefix =
    prefixes.find((each) => requirements.some(({ key }) => key === `${each}zone`)) ??
    prefixes.find((each) => labels.has(`${each}zone`));
  if (!prefix) return nodeAffinity;
  const lists = (wanted: string): boolean =>
    requirements.some(({ key, values }) => key === wanted && values.length > 0);
  const successors: [string, string][] = [
    [`${prefix}zone`, zoneKey],
    [`${prefix}region`, `${STABLE_PREFIX}region`],
  ];
  const renamed = new Map(successors.filter(([key]) => lists(key)));
  const zones = lists(`${prefix}zone`) ? [] : (labels.get(`${prefix}zone`)?.split("__").filter(Boolean) ?? []);
  const fromLabel = zones.length > 0 ? [{ key: zoneKey, operator: "In", values: zones }] : [];
  if (!nodeAffinity) return zones.length > 0 ? [{ expressions: fromLabel, fields: [] }] : undefined;
  return nodeAffinity.map(({ expressions, fields }) => ({
    expressions: [...expressions.map((each) => ({ ...each, key: renamed.get(each.key) ?? each.key })), ...fromLabel],
    fields,
  }));
}

/**
 * A bound volume's node affinity, as it applies to each node. Where the kubelet has migrated an in-tree plugin,
 * the zone is looked up under the driver's own label, which a node lacks until that driver runs on it.
 */
export function affinityOf(
  snapshot: Snapshot,
  volume: PersistentVolume,
): (node: Node) => readonly NodeSelectorTerm[] | undefined {
  const successor = SUCCESSORS.find(({ driver }) => driver === volume.migrated?.driver);
  if (!successor?.zoneKey) return () => volume.nodeAffinity;
  const translated = translate(volume, successor.zoneKey);
  return (node) =>
    snapshot.get("CSINode", node.name)?.migratedPlugins.includes(successor.plugin) ? translated : volume.nodeAffinity;
}
