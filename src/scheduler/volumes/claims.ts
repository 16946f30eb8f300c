import type { Pod } from "../../snapshot/kinds/pod.js";
import type { Claim } from "../../snapshot/kinds/storage.js";
import type { Snapshot } from "../../snapshot/snapshot.js";

export interface ClaimUse {
  readonly claimName: string;
  readonly isEphemeral: boolean;
  readonly claim: Claim | undefined;
}

/** One for each of the pod's volumes that has a claim, so a claim that is mounted twice is listed twice. */
export function claimUsesOf(snapshot: Snapshot, pod: Pod): ClaimUse[] {
  return pod.spec.volumes.flatMap((volume) => {
    if (volume.type !== "claim" && volume.type !== "ephemeral") return [];
    const claimName = volume.type === "claim" ? volume.claimName : `${pod.name}-${volume.name}`;
    const claim = snapshot.get("PersistentVolumeClaim", claimName, pod.namespace);
    return { claimName, isEphemeral: volume.type === "ephemeral", claim };
  });
}

/** The claims that the pod names itself. Two filters look at these alone, and pass over ephemeral volumes. */
export function directClaimsOf(snapshot: Snapshot, pod: Pod): Claim[] {
  return [
    ...new Set(claimUsesOf(snapshot, pod).flatMap(({ claim, isEphemeral }) => (claim && !isEphemeral ? claim : []))),
  ];
}
