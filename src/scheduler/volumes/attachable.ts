import type { Pod } from "../../snapshot/kinds/pod.js";
import type { InlineDisk } from "../../snapshot/kinds/pod-volumes.js";
import type { Claim } from "../../snapshot/kinds/storage.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { claimUsesOf } from "./claims.js";
import { SUCCESSORS } from "./migration.js";

export interface Attachable {
  readonly driver: string;
  readonly volumeHandle: string;
}

function ofInlineDisk({ plugin, id }: InlineDisk): Attachable | undefined {
  if (plugin === "awsElasticBlockStore") return { driver: "ebs.csi.aws.com", volumeHandle: id.replace(/^.*\//, "") };
  if (plugin !== "gcePersistentDisk") return undefined;
  return { driver: "pd.csi.storage.gke.io", volumeHandle: id };
}

/** A claim with no volume yet will have one from its class's provisioner. */
function ofClaim(snapshot: Snapshot, claim: Claim): Attachable | undefined {
  const volume = snapshot.get("PersistentVolume", claim.volumeName);
  if (volume) return volume.csi ?? volume.migrated;
  if (claim.volumeName && !snapshot.knows("PersistentVolume")) return undefined;
  const provisioner = snapshot.get("StorageClass", claim.className ?? "")?.provisioner;
  if (!provisioner) return undefined;
  return {
    driver: SUCCESSORS.find(({ plugin }) => plugin === provisioner)?.driver ?? provisioner,
    volumeHandle: `claim ${claim.namespace}/${claim.name}`,
  };
}

/** The pod's volumes that count against a node's limit. Inline CSI volumes do not. */
export function attachablesOf(snapshot: Snapshot, pod: Pod): Attachable[] {
  return [
    ...claimUsesOf(snapshot, pod).map(({ claim }) => claim && ofClaim(snapshot, claim)),
    ...pod.spec.volumes.map((volume) => (volume.type === "disk" ? ofInlineDisk(volume) : undefined)),
  ].filter((each) => each !== undefined);
}
