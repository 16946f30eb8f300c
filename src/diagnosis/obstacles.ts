import type { Blocker, NodeVerdict, Placement, ResourceBlocker } from "../scheduler/blockers.js";
import type { Node } from "../snapshot/kinds/node.js";
import type { Pod } from "../snapshot/kinds/pod.js";
import { formatTaint, isTolerated, type Taint } from "../snapshot/taint.js";
import type { Inquiry } from "./inquiry.js";
import type { TaintKind } from "./known-taints.js";
import { type NearMiss, nearMissOf } from "./near-toleration.js";
import { isControlPlane, workersOf } from "./node-roles.js";
import { workUnderWay } from "./node-work.js";
import { fencesOf, kindOnNode } from "./taint-purpose.js";

/** A blocker as a person counts them: a cordon and the taint that mirrors it are one. */
export interface Obstacle {
  /** The same on every node where the same thing is in the way. */
  readonly key: string;
  readonly node: Node;
  readonly blocker: Blocker;
  /** How far it puts the node from the pod. See `DISTANCE`. */
  readonly distance: number;
  /** Of a node's obstacles, the deepest is the one to explain: the others matter only once it is gone. */
  readonly depth: number;
  readonly taintKind?: TaintKind;
  readonly nearMiss?: NearMiss;
}

export interface Lead {
  /** The deepest obstacle of the nearest node. */
  readonly obstacle: Obstacle;
  /** That node's other obstacles. */
  readonly others: readonly Obstacle[];
  /** The same obstacle on every node that the pod could be meant for, nearest first. */
  readonly alike: readonly Obstacle[];
  /** The nearest of the nodes where something else is in the way. */
  readonly runnerUp?: Obstacle;
}

/**
 * A fault on a node that the pod is meant for is near. A node that is kept for others is farther,
 * and one that the pod's own rules exclude is farthest.
 */
const DISTANCE = {
  slip: 4,
  leftover: 5,
  unwell: 7,
  full: 10,
  leaving: 13,
  skewed: 15,
  tooSmall: 22,
  fenced: 35,
  unlabelled: 50,
  controlPlane: 60,
  wrongPlace: 100,
  unequipped: 120,
  excluded: 150,
  otherNode: 10_000,
};
const DEPTH = {
  custom: 1,
  cordon: 2,
  crowded: 3,
  tooSmall: 4,
  startup: 5,
  pressure: 6,
  uninitialized: 7,
  notReady: 8,
  leaving: 9,
  unreachable: 10,
  wrongPlace: 11,
  excluded: 12,
  everywhere: 13,
};

type Rating = Pick<Obstacle, "key" | "distance" | "depth" | "taintKind" | "nearMiss">;

function rateCordon(inquiry: Inquiry, node: Node): Rating {
  const distance = workUnderWay(inquiry, node) ? DISTANCE.unwell + 1 : DISTANCE.leftover;
  return { key: "cordon", distance, depth: DEPTH.cordon, taintKind: { family: "cordon" } };
}

function rateTaint(inquiry: Inquiry, pod: Pod, node: Node, taint: Taint): Rating {
  const taintKind = kindOnNode(inquiry.snapshot, node, taint);
  const key = `taint ${formatTaint(taint)}`;
  const nearMiss = inquiry.remember(`near miss ${inquiry.likeness(pod)} ${key}`, () => nearMissOf(inquiry, pod, taint));
  const rating = (distance: number, depth: number, as = key): Rating => ({
    key: as,
    distance,
    depth,
    taintKind,
    nearMiss,
  });
  const slipDistance = nearMiss && (nearMiss.slip === "value" ? DISTANCE.full + 2 : DISTANCE.slip);
  switch (taintKind.family) {
    case "cordon":
      return rateCordon(inquiry, node);
    case "unreachable":
      return rating(DISTANCE.unwell, DEPTH.unreachable, "unreachable");
    case "not-ready":
    case "network":
      return rating(DISTANCE.unwell, DEPTH.notReady, taintKind.family);
    case "pressure":
      return rating(DISTANCE.unwell, DEPTH.pressure);
    case "leaving":
      return rating(DISTANCE.leaving, DEPTH.leaving, `leaving ${taintKind.by}`);
    case "uninitialized":
      return rating(DISTANCE.unwell, DEPTH.uninitialized);
    case "startup":
      return rating(DISTANCE.unwell, DEPTH.startup);
    case "control-plane":
      return rating(DISTANCE.leftover, DEPTH.custom);
    case "owned":
      return rating(slipDistance ?? DISTANCE.fenced, taintKind.instead ? DEPTH.wrongPlace : DEPTH.custom);
    case "custom":
      return rating(
        slipDistance ?? (fencesOf(inquiry, node, taint).length > 0 ? DISTANCE.fenced : DISTANCE.leftover + 1),
        DEPTH.custom,
      );
  }
}

function rateShortfall({ resource, requested, used, allocatable }: ResourceBlocker): Rating {
  const key = `resource ${resource}`;
  if (allocatable === 0n) return { key: `${key} not offered`, distance: DISTANCE.unequipped, depth: DEPTH.tooSmall };
  const lacking = Math.min(1, Number(requested + used - allocatable) / Number(requested));
  return requested > allocatable
    ? { key, distance: DISTANCE.tooSmall + lacking, depth: DEPTH.tooSmall }
    : { key, distance: DISTANCE.full + lacking, depth: DEPTH.crowded };
}

const ON_EVERY_NODE = /^(?:claim-|volume-missing|class-missing|read-write-once-pod)/;

function rate(inquiry: Inquiry, pod: Pod, node: Node, blocker: Blocker): Rating {
  const reason = "reason" in blocker ? blocker.reason : "";
  const rating = (distance: number, depth: number): Rating => ({ key: `${blocker.filter} ${reason}`, distance, depth });
  if (ON_EVERY_NODE.test(reason)) return rating(0, DEPTH.everywhere);
  switch (blocker.filter) {
    case "NodeUnschedulable":
      return rateCordon(inquiry, node);
    case "TaintToleration":
      return rateTaint(inquiry, pod, node, blocker.taint);
    case "NodeResourcesFit":
      return rateShortfall(blocker);
    case "NodeName":
      return rating(DISTANCE.otherNode, DEPTH.excluded);
    case "NodeAffinity":
      return rating(
        blocker.reason === "pinned" ? DISTANCE.otherNode : DISTANCE.excluded + blocker.unmet.length,
        DEPTH.excluded,
      );
    case "VolumeBinding":
    case "VolumeZone":
    case "DynamicResources":
      return rating(DISTANCE.wrongPlace, DEPTH.wrongPlace);
    case "PodTopologySpread":
      return rating(reason === "skew" ? DISTANCE.skewed : DISTANCE.unlabelled, DEPTH.crowded);
    case "InterPodAffinity":
      return reason === "affinity"
        ? rating(DISTANCE.wrongPlace, DEPTH.wrongPlace)
        : { ...rating(DISTANCE.full + 1, DEPTH.crowded), key: "anti-affinity" };
    default:
      return rating(DISTANCE.full, DEPTH.crowded);
  }
}

/** Deepest first. */
export function obstaclesOn(inquiry: Inquiry, pod: Pod, { node, blockers }: NodeVerdict): Obstacle[] {
  const obstacles: Obstacle[] = [];
  for (const blocker of blockers) {
    const rating = rate(inquiry, pod, node, blocker);
    if (!obstacles.some(({ key }) => key === rating.key)) obstacles.push({ node, blocker, ...rating });
  }
  return obstacles.sort((a, b) => b.depth - a.depth);
}

/** How far a node is from taking the pod. */
export function distanceOf(inquiry: Inquiry, pod: Pod, node: Node, obstacles: readonly Obstacle[]): number {
  const isAside = isControlPlane(node) && workersOf(inquiry).length > 0;
  const isChosen = node.taints.some((taint) =>
    isTolerated(
      taint,
      pod.spec.tolerations.filter(({ key }) => key === taint.key && !key.startsWith("node.kubernetes.io/")),
    ),
  );
  // A sick node sets several taints at once, and is no farther for it.
  const unwell = obstacles.filter(({ distance }) => distance === DISTANCE.unwell).length;
  const sum =
    obstacles.reduce((total, { distance }) => total + distance, 0) - Math.max(0, unwell - 1) * (DISTANCE.unwell - 1);
  return sum + (isAside && !isChosen ? DISTANCE.controlPlane : 0) - (isChosen ? 2 : 0);
}

/** The blocker that matters: that of the nodes which the pod was meant for, or of the nearest miss. */
export function leadOf(inquiry: Inquiry, pod: Pod, { verdicts }: Placement): Lead | undefined {
  const ranked = verdicts
    .map((verdict) => {
      const obstacles = obstaclesOn(inquiry, pod, verdict);
      return { obstacles, distance: distanceOf(inquiry, pod, verdict.node, obstacles) };
    })
    .sort((a, b) => a.distance - b.distance);
  const [obstacle, ...others] = ranked[0]?.obstacles ?? [];
  if (!obstacle) return undefined;
  const near = ranked.filter(({ distance }) => distance < (ranked[0]?.distance ?? 0) + DISTANCE.fenced - DISTANCE.full);
  return {
    obstacle,
    others,
    alike: near.flatMap(({ obstacles }) => obstacles.filter(({ key }) => key === obstacle.key)),
    runnerUp: near.find(({ obstacles }) => obstacles.every(({ key }) => key !== obstacle.key))?.obstacles[0],
  };
}

export function nodesOf({ alike }: Lead): Node[] {
  return alike.map(({ node }) => node);
}
