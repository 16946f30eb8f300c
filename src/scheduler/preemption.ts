import type { Node } from "../snapshot/kinds/node.js";
import type { Pod } from "../snapshot/kinds/pod.js";
import { compareRefs } from "../snapshot/object-ref.js";
import { matchesSelector } from "../snapshot/selector.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import type { Blocker, NodeVerdict, Placement, ResourceBlocker } from "./blockers.js";
import { filtersFor } from "./placement.js";

export interface Preemption {
  readonly node: Node;
  readonly victims: readonly Pod[];
}

interface Candidate extends Preemption {
  /** Every pod of lower priority on the node. */
  readonly evictable: readonly Pod[];
}

/** Each proof runs the filters again, so only the most promising nodes get one. */
const MAX_NODES_PROVED = 10;

/** Those already chosen, then the lowest in priority and the biggest, until the shortfall is covered. */
function freeing(blocker: ResourceBlocker, evictable: readonly Pod[], chosen: ReadonlySet<Pod>): Pod[] | undefined {
  const share = (pod: Pod): bigint => (blocker.resource === "pods" ? 1n : (pod.requests.get(blocker.resource) ?? 0n));
  let shortfall = blocker.used + blocker.requested - blocker.allocatable;
  const victims: Pod[] = [];
  const inOrder = evictable
    .filter((pod) => share(pod) > 0n)
    .sort(
      (a, b) =>
        Number(chosen.has(b)) - Number(chosen.has(a)) ||
        a.spec.priority - b.spec.priority ||
        Number(share(b) - share(a)) ||
        compareRefs(a, b),
    );
  for (const pod of inOrder) {
    if (shortfall <= 0n) break;
    victims.push(pod);
    shortfall -= share(pod);
  }
  return shortfall <= 0n ? victims : undefined;
}

/** The pods whose eviction may lift a blocker, or undefined where no eviction can. */
function suspectsOf(blocker: Blocker, evictable: readonly Pod[], chosen: ReadonlySet<Pod>): readonly Pod[] | undefined {
  const allOf = (pods: readonly Pod[]): readonly Pod[] | undefined =>
    pods.every((pod) => evictable.includes(pod)) ? pods : undefined;
  const anyOf = (pods: readonly Pod[]): readonly Pod[] | undefined => (pods.length > 0 ? pods : undefined);
  if ("holders" in blocker) return allOf(blocker.holders);
  if ("pods" in blocker) return allOf(blocker.pods);
  if (blocker.filter === "NodeResourcesFit") return freeing(blocker, evictable, chosen);
  if (blocker.filter === "NodeVolumeLimits") return anyOf(evictable.filter(({ spec }) => spec.volumes.length > 0));
  if (blocker.filter !== "PodTopologySpread" || blocker.reason !== "skew") return undefined;
  return anyOf(evictable.filter(({ labels }) => matchesSelector(blocker.constraint.selector, labels)));
}

function candidateOn(snapshot: Snapshot, pod: Pod, { node, blockers }: NodeVerdict): Candidate | undefined {
  const evictable: Pod[] = [];
  for (const other of snapshot.pods.onNode(node.name)) {
    if (other.spec.priority < pod.spec.priority) evictable.push(other);
  }
  if (evictable.length === 0 || blockers.length === 0) return undefined;
  const chosen = new Set<Pod>();
  for (const blocker of blockers) {
    const suspects = suspectsOf(blocker, evictable, chosen);
    if (!suspects) return undefined;
    for (const suspect of suspects) chosen.add(suspect);
  }
  return { node, victims: [...chosen], evictable };
}

/** Checks a candidate by what-if, then spares whom it can, the highest priority first, as the scheduler does. */
function prove(snapshot: Snapshot, pod: Pod, candidate: Candidate): Preemption | undefined {
  const { node, evictable } = candidate;
  const fitsWithout = (remove: readonly Pod[]): boolean =>
    snapshot.suppose({ remove }, () => filtersFor(snapshot, pod).blockersOn(node).length === 0);
  // The scheduler first tries the node without any of them, so it gives up where one is the pod's partner by affinity.
  if (!fitsWithout(evictable)) return undefined;
  const enough = fitsWithout(candidate.victims) ? candidate.victims : evictable;
  let victims = enough.toSorted((a, b) => b.spec.priority - a.spec.priority || compareRefs(a, b));
  for (const spared of [...victims]) {
    const rest = victims.filter((victim) => victim !== spared);
    if (rest.length > 0 && fitsWithout(rest)) victims = rest;
  }
  return { node, victims };
}

/**
 * A node where evicting pods of lower priority would make room. The scheduler may choose another,
 * since it also weighs disruption budgets and start times.
 */
export function preemptionOptions(snapshot: Snapshot, pod: Pod, placement: Placement): Preemption | undefined {
  if (snapshot.pods.lowestPriority >= pod.spec.priority) return undefined;
  const candidates = placement.verdicts
    .flatMap((verdict) => candidateOn(snapshot, pod, verdict) ?? [])
    .sort((a, b) => a.victims.length - b.victims.length);
  for (const candidate of candidates.slice(0, MAX_NODES_PROVED)) {
    const proved = prove(snapshot, pod, candidate);
    if (proved) return proved;
  }
  return undefined;
}
