import { distance } from "fastest-levenshtein";
import { WORKLOAD_KINDS, type Workload, type WorkloadKind } from "../snapshot/kinds/workload.js";
import { type ObjectRef, uniqueRefs } from "../snapshot/object-ref.js";
import { findWorkload, podsOf, workloadOf } from "../snapshot/ownership.js";
import type { Snapshot } from "../snapshot/snapshot.js";

/** What each controller puts after its own name and a hyphen, to name a pod. */
const SUFFIXES: Record<WorkloadKind, RegExp> = {
  ReplicaSet: /^[a-z0-9]{5}$/,
  DaemonSet: /^[a-z0-9]{5}$/,
  Job: /^(\d+-)?[a-z0-9]{5}$/,
  StatefulSet: /^\d+$/,
  Deployment: /^[a-z0-9]{5,10}-[a-z0-9]{5}$/,
};
const LONGEST_GENERATED_NAME = 63;
const RANDOM_LENGTH = 5;

function couldHaveMade({ kind, name }: Workload, podName: string): boolean {
  const prefix = `${name}-`;
  if (podName.startsWith(prefix) && SUFFIXES[kind].test(podName.slice(prefix.length))) return true;
  // A prefix that is too long is cut to make room for the random part.
  return podName.length === LONGEST_GENERATED_NAME && prefix.startsWith(podName.slice(0, -RANDOM_LENGTH));
}

/** Two random suffixes almost never differ in one letter alone, so such a name was mistyped, not replaced. */
function isMistyped(snapshot: Snapshot, workload: Workload, podName: string): boolean {
  return workload.kind !== "StatefulSet" && podsOf(snapshot, workload).some(({ name }) => distance(name, podName) <= 1);
}

/** The workloads that name their pods as this pod, which is gone, was named. */
export function makersOf(snapshot: Snapshot, podName: string, isInScope: (ref: ObjectRef) => boolean): ObjectRef[] {
  const makers = WORKLOAD_KINDS.flatMap((kind): Workload[] => snapshot.all(kind)).filter(
    (workload) => isInScope(workload) && couldHaveMade(workload, podName),
  );
  if (makers.some((maker) => isMistyped(snapshot, maker, podName))) return [];
  const longest = Math.max(...makers.map(({ name }) => name.length));
  return uniqueRefs(
    makers
      .filter(({ name }) => name.length === longest)
      .map((maker) => findWorkload(snapshot, workloadOf(snapshot, maker)) ?? maker),
  );
}
