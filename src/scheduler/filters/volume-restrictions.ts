import type { Pod } from "../../snapshot/kinds/pod.js";
import type { InlineDisk, Volume } from "../../snapshot/kinds/pod-volumes.js";
import { compareRefs } from "../../snapshot/object-ref.js";
import type { Blocker } from "../blockers.js";
import { type Attempt, hostOf, type NodeCheck } from "../filter.js";
import { directClaimsOf } from "../volumes/claims.js";

function clash(disk: InlineDisk, other: Volume): boolean {
  if (other.type !== "disk" || other.plugin !== disk.plugin || other.id !== disk.id) return false;
  if (disk.plugin === "rbd" && !disk.monitors.some((monitor) => other.monitors.includes(monitor))) return false;
  return disk.plugin === "awsElasticBlockStore" || !(disk.readOnly && other.readOnly);
}

/** ReadWriteOnce is not the scheduler's concern: it fails later, when the volume is attached. */
export function volumeRestrictions({ snapshot, pod }: Attempt): NodeCheck | undefined {
  const disks = pod.spec.volumes.filter((volume) => volume.type === "disk");
  const exclusive = directClaimsOf(snapshot, pod)
    .filter(({ accessModes }) => accessModes.includes("ReadWriteOncePod"))
    .map((claim) => {
      const namesClaim = ({ spec }: Pod): boolean =>
        spec.volumes.some((volume) => volume.type === "claim" && volume.claimName === claim.name);
      const users = new Set([...snapshot.pods.usingClaim(claim.namespace, claim.name)].filter(namesClaim));
      return { claim, users, placed: [...users].filter((user) => hostOf(snapshot, user)).sort(compareRefs) };
    });
  // The scheduler then skips this filter, even where a nominated pod wants the same claim.
  if (disks.length === 0 && exclusive.every(({ placed }) => placed.length === 0)) return undefined;

  return (node, nominated) => {
    const blockers: Blocker[] = [];
    for (const disk of disks) {
      const holders = [...snapshot.pods.mountingOn(node.name), ...nominated]
        .filter(({ spec }) => spec.volumes.some((each) => clash(disk, each)))
        .sort(compareRefs);
      if (holders.length > 0) blockers.push({ filter: "VolumeRestrictions", reason: "disk", disk, holders });
    }
    for (const { claim, users, placed } of exclusive) {
      const holders = [...placed, ...nominated.filter((other) => users.has(other))];
      if (holders.length === 0) continue;
      blockers.push({ filter: "VolumeRestrictions", reason: "read-write-once-pod", claim, holders });
    }
    return blockers;
  };
}
