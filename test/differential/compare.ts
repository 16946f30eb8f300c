import { isDeepStrictEqual } from "node:util";
import type { Blocker, NodeVerdict } from "../../src/scheduler/blockers.js";
import { DEFAULT_FILTERS, type Filters } from "../../src/scheduler/default-filters.js";
import { place } from "../../src/scheduler/placement.js";
import { preemptionOptions } from "../../src/scheduler/preemption.js";
import { parseSchedulerMessage, type SchedulerReason } from "../../src/scheduler/scheduler-message.js";
import { conditionOf } from "../../src/snapshot/kinds/fields.js";
import type { Pod } from "../../src/snapshot/kinds/pod.js";
import { DEFAULT_SCHEDULER } from "../../src/snapshot/kinds/pod-spec.js";
import { matchesSelector } from "../../src/snapshot/selector.js";
import type { Snapshot } from "../../src/snapshot/snapshot.js";
import { type Raw, snapshotOf } from "../support/objects.js";
import { FILTER_NAMES, FITS, profileFor } from "./profiles.js";

/** One cluster as the API server held it. Each waiting pod's condition has the scheduler's verdict. */
export interface Round {
  readonly seed: string;
  readonly minorVersion: number;
  readonly objects: readonly Raw[];
  /** By pod name, the nodes where the scheduler found that evictions would make room. */
  readonly preemptible: Readonly<Record<string, readonly string[]>>;
}

export interface Disagreement {
  readonly pod: string;
  readonly scheduler: unknown;
  readonly ours: unknown;
}

const LOCAL_VOLUMES_NARROW_UNTIL = 30;
const NARROWED = /didn't satisfy plugin|filtered out by the prefilter/;
/** 1.29.4 gives up on a pod whose affinity names a node that does not exist. It then says only that it placed none. */
const SCHEDULER_FAILED = /^nodeinfo not found for node name/;

function tally(entries: readonly (readonly [string, number])[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const [key, count] of entries) counts[key] = (counts[key] ?? 0) + count;
  return counts;
}

/** Two filters give several reasons for one node, so those are told apart. */
function theirKey({ filter, text }: SchedulerReason): string {
  if (filter === "VolumeBinding") return text.includes("node affinity") ? "volume elsewhere" : "cannot bind";
  return filter === undefined || filter === "NodeResourcesFit" ? text : filter;
}

function ourKey(blocker: Blocker): string {
  if (blocker.filter === "VolumeBinding")
    return blocker.reason === "node-conflict" ? "volume elsewhere" : "cannot bind";
  if (blocker.filter !== "NodeResourcesFit") return blocker.filter;
  return blocker.resource === "pods" ? "Too many pods" : `Insufficient ${blocker.resource}`;
}

function ourKeys({ node, blockers }: NodeVerdict): string[] {
  if (blockers.length === 0) return [FITS + node.name];
  return [...new Set(blockers.filter(({ filter }) => filter === blockers[0].filter).map(ourKey))];
}

/** The scheduler drops such a node before the filters run, and each version reports that in its own way or not at all. */
function isNarrowedOut({ blockers }: NodeVerdict, minorVersion: number): boolean {
  return blockers.some((blocker) => {
    if (blocker.filter === "NodeAffinity") return blocker.reason === "pinned";
    if (blocker.filter !== "VolumeBinding" || blocker.reason !== "node-conflict") return false;
    return (
      minorVersion <= LOCAL_VOLUMES_NARROW_UNTIL && blocker.unmet.some(({ key }) => key === "kubernetes.io/hostname")
    );
  });
}

function filtersOfProfile(schedulerName: string, filters: Filters): Filters {
  const only = FILTER_NAMES.find((name) => profileFor(name) === schedulerName);
  return only ? Object.fromEntries(Object.entries(filters).filter(([name]) => name === only)) : filters;
}

function disagreementOn(snapshot: Snapshot, pod: Pod, filters: Filters): Disagreement | undefined {
  const scheduler = conditionOf(pod, "PodScheduled")?.message ?? "";
  const reasons = parseSchedulerMessage(scheduler)?.reasons ?? [];
  const { verdicts, gaps } = place(snapshot, pod, filtersOfProfile(pod.spec.schedulerName, filters));
  // A pod's nominated node is tried first whatever the narrowing, and the extender may then turn it down twice.
  const examined = verdicts.filter(
    (verdict) => verdict.node.name === pod.nominatedNodeName || !isNarrowedOut(verdict, snapshot.minorVersion),
  );
  const ours = tally(examined.flatMap(ourKeys).map((key) => [key, 1]));
  const counted = reasons.filter(({ text }) => !NARROWED.test(text));
  const rejection = counted.find(({ count }) => count === undefined);
  if (SCHEDULER_FAILED.test(scheduler) && verdicts.every(({ blockers }) => blockers.length > 0)) return undefined;
  const agrees = rejection
    ? verdicts.every(({ blockers }) => blockers.some(({ filter }) => filter === rejection.filter))
    : isDeepStrictEqual(
        ours,
        tally(counted.map((reason) => [theirKey(reason), reason.text.startsWith(FITS) ? 1 : reason.count])),
      );
  return agrees && gaps.length === 0 ? undefined : { pod: `${pod.name} (${pod.spec.schedulerName})`, scheduler, ours };
}

export function snapshotOfRound({ objects, minorVersion }: Round): Snapshot {
  const snapshot = snapshotOf(objects);
  snapshot.minorVersion = minorVersion;
  return snapshot;
}

/** The very same nodes must fit, and each filter must be the first to fail on as many of the rest. */
export function disagreementsIn(snapshot: Snapshot, filters: Filters = DEFAULT_FILTERS): Disagreement[] {
  return [...snapshot.pods.waiting].flatMap((pod) => disagreementOn(snapshot, pod, filters) ?? []);
}

/**
 * In its trial of evictions the scheduler takes a victim off a spread count that never had it: a terminating pod, or
 * any pod under an empty selector. It then expects room that the evictions will not make, and we do not follow it.
 */
function isMiscounted(snapshot: Snapshot, pod: Pod, nodeName: string): boolean {
  return [...snapshot.pods.onNode(nodeName)].some(
    ({ spec, namespace, labels, deletedAt }) =>
      spec.priority < pod.spec.priority &&
      namespace === pod.namespace &&
      pod.spec.spread.some(
        ({ selector }) => matchesSelector(selector, labels) && (deletedAt !== undefined || selector.length === 0),
      ),
  );
}

/** It also counts a ReadWriteOncePod claim once, though several pods that bypassed it hold the claim. */
function hasSeveralHolders({ blockers }: NodeVerdict): boolean {
  return blockers.some((blocker) => "holders" in blocker && "claim" in blocker && blocker.holders.length > 1);
}

/** Evictions must make room on the very same nodes. Only the default profile preempts. */
export function preemptionDisagreementsIn(
  snapshot: Snapshot,
  { preemptible }: Round,
  preempt = preemptionOptions,
): Disagreement[] {
  return [...snapshot.pods.waiting]
    .filter(({ spec }) => spec.mayPreempt && spec.schedulerName === DEFAULT_SCHEDULER)
    .flatMap((pod) => {
      const { verdicts } = place(snapshot, pod);
      const ours = verdicts
        .filter((verdict) => preempt(snapshot, pod, { verdicts: [verdict], gaps: [] }))
        .map(({ node }) => node.name);
      const scheduler = (preemptible[pod.name] ?? []).filter(
        (nodeName) =>
          ours.includes(nodeName) || !(isMiscounted(snapshot, pod, nodeName) || verdicts.some(hasSeveralHolders)),
      );
      return isDeepStrictEqual(ours, scheduler) ? [] : { pod: `${pod.name} (preemption)`, scheduler, ours };
    });
}
