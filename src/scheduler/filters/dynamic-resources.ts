import type { PodSpec } from "../../snapshot/kinds/pod-spec.js";
import type { DeviceBlocker } from "../blockers.js";
import { type Attempt, allOf, type NodeCheck } from "../filter.js";
import { unmetTerms } from "../node-matching.js";

const filter = "DynamicResources";
const MAX_CONSUMERS = 256;

function everywhere(...blockers: DeviceBlocker[]): NodeCheck {
  return () => blockers;
}

function checkClaim({ snapshot, pod, canRelyOn, noteGap }: Attempt, claimName: string): NodeCheck | undefined {
  const claim = snapshot.get("ResourceClaim", claimName, pod.namespace);
  if (!claim)
    return canRelyOn("ResourceClaim") ? everywhere({ filter, reason: "claim-missing", claimName }) : undefined;
  if (claim.deletedAt !== undefined) return everywhere({ filter, reason: "claim-deleting", claimName });
  if (claim.allocation) {
    const isFull = claim.reservedFor.length >= MAX_CONSUMERS && !claim.reservedFor.includes(pod.uid);
    if (isFull) noteGap({ type: "device-allocation", claimName });
    const terms = claim.allocation.nodeSelector;
    return (node) => (terms && unmetTerms(terms, node) ? [{ filter, reason: "allocated-elsewhere", claimName }] : []);
  }
  const missing = [...new Set(claim.classNames)].filter((className) => !snapshot.get("DeviceClass", className));
  if (missing.length > 0 && canRelyOn("DeviceClass")) {
    return everywhere(
      ...missing.map((className) => ({ filter, reason: "class-missing", claimName, className }) as const),
    );
  }
  noteGap({ type: "device-allocation", claimName });
  return undefined;
}

function checkEntry(attempt: Attempt, entry: PodSpec["resourceClaims"][number]): NodeCheck | undefined {
  if (entry.claimName) return checkClaim(attempt, entry.claimName);
  const status = attempt.pod.claimStatuses.find(({ name }) => name === entry.name);
  // A status without a name says that no claim is needed.
  if (status) return status.resourceClaimName ? checkClaim(attempt, status.resourceClaimName) : undefined;
  return everywhere({
    filter,
    reason: "claim-not-created",
    claimName: entry.name,
    templateName: entry.templateName ?? "",
  });
}

/** Checks what the API shows. Whether a node has free devices for a new claim is left as a gap. */
export function dynamicResources(attempt: Attempt): NodeCheck | undefined {
  return allOf(attempt.pod.spec.resourceClaims.flatMap((entry) => checkEntry(attempt, entry) ?? []));
}
