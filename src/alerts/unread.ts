import { isKind } from "../snapshot/kinds.js";
import { type ObjectRef, refKey } from "../snapshot/object-ref.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import type { Alert, Facts, Member } from "./alert.js";
import { UNREAD_MS } from "./timing.js";

/** The workload and its ReplicaSets. While those cannot be listed, each passes for a workload of its own. */
export function namesOf({ workload, replicaSets }: Member): ObjectRef[] {
  return [workload, ...replicaSets.map((name) => ({ kind: "ReplicaSet", namespace: workload.namespace, name }))];
}

function isHidden(snapshot: Snapshot, ref: ObjectRef): boolean {
  return isKind(ref.kind) && !snapshot.knows(ref.kind) && !snapshot.find(ref);
}

/** Whether the snapshot lacks, for want of a list, what the member was known by. */
export function isUnread(snapshot: Snapshot, member: Member): boolean {
  const { stage, subject } = member;
  if (stage === "uncreated") {
    const lacksSets = subject.kind === "Deployment" && !snapshot.knows("ReplicaSet");
    return isHidden(snapshot, subject) || (lacksSets && snapshot.childrenOf(subject).size === 0);
  }
  if (snapshot.knows("ReplicaSet")) return false;
  const [, ...replicaSets] = namesOf(member);
  return replicaSets.some((ref) => isHidden(snapshot, ref));
}

/** The alert stays as it is, but not for ever: the list may be forbidden for good. */
export function isHeld({ unreadSince }: Alert, now: number): boolean {
  return unreadSince !== undefined && now - unreadSince < UNREAD_MS;
}

function owns(owners: readonly Member[], owned: readonly Member[]): boolean {
  const replicaSets = new Set(owners.flatMap((member) => namesOf(member).slice(1).map(refKey)));
  return owned.some(({ workload }) => replicaSets.has(refKey(workload)));
}

/** A cause whose identity holds its workload gets another fingerprint with the workload's other name. That is no news. */
export function renamed(alert: Alert, { cause, code, members }: Facts): Alert {
  if (cause === alert.cause || code !== alert.code) return alert;
  if (!owns(alert.members, members) && !owns(members, alert.members)) return alert;
  return { ...alert, cause, note: alert.note.cause === alert.cause ? { ...alert.note, cause } : alert.note };
}
