import { conditionOf } from "../snapshot/kinds/fields.js";
import type { Pod } from "../snapshot/kinds/pod.js";
import type { Workload } from "../snapshot/kinds/workload.js";
import type { Snapshot } from "../snapshot/snapshot.js";

/** A pod that once ran has waited only since it stopped being ready. */
export function podWaitsSince(pod: Pod): number | undefined {
  return (pod.phase === "Pending" ? undefined : conditionOf(pod, "Ready")?.since) ?? pod.createdAt;
}

/** An old workload may have been refused its pods only lately. */
export function workloadWaitsSince(snapshot: Snapshot, workload: Workload): number | undefined {
  const controllers = [workload, ...[...snapshot.childrenOf(workload)].filter((child) => child.kind === "ReplicaSet")];
  const moments = controllers.flatMap((controller) => [
    ...controller.conditions
      .filter(({ type, status }) => /^(?:ReplicaFailure|Suspended)$/.test(type) && status === "True")
      .flatMap(({ since }) => since ?? []),
    ...snapshot
      .eventsAbout(controller)
      .filter(({ reason }) => /^Failed(?:Create|DaemonPod)$/.test(reason))
      .map(({ firstSeen }) => firstSeen),
  ]);
  return moments.length > 0 ? Math.min(...moments) : workload.createdAt;
}
