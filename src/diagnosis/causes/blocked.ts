import type { Blocker } from "../../scheduler/blockers.js";
import type { Pod } from "../../snapshot/kinds/pod.js";
import { refKey } from "../../snapshot/object-ref.js";
import type { Cause } from "../cause.js";
import type { Inquiry } from "../inquiry.js";
import { type Lead, leadOf, type Obstacle } from "../obstacles.js";
import { after, type Outcome, stuck } from "../outcome.js";
import { code, text } from "../text.js";
import { deviceBlocked } from "./device-claims.js";
import { hostPortConflict, interPodRule, topologySpread } from "./neighbours.js";
import { shortOfResources } from "./resources.js";
import { rolloutHoldsPlace } from "./rollout.js";
import { selectorMismatch } from "./selectors.js";
import { cordoned, tainted, untoleratedTaint } from "./taints.js";
import { unknown } from "./unknown.js";
import { volumeBinding, volumeElsewhere, volumeLimit, volumeRestricted, volumeTies } from "./volumes.js";

function explainObstacle(inquiry: Inquiry, pod: Pod, lead: Lead): Outcome {
  const { blocker, taintKind = { family: "custom" } } = lead.obstacle;
  switch (blocker.filter) {
    case "NodeUnschedulable":
      return stuck(cordoned(inquiry, lead));
    case "TaintToleration":
      return taintKind.family === "cordon"
        ? stuck(cordoned(inquiry, lead))
        : tainted(inquiry, pod, lead, blocker.taint, taintKind);
    case "NodeName":
      return stuck(
        unknown(
          inquiry,
          pod,
          text`${inquiry.who(pod)} names the node ${code(blocker.wanted)}, which does not exist.`,
          [],
        ),
      );
    case "NodeAffinity":
      return selectorMismatch(inquiry, pod, lead, blocker);
    case "NodePorts":
      return stuck(hostPortConflict(inquiry, pod, lead, blocker));
    case "NodeResourcesFit":
      return shortOfResources(inquiry, pod, lead, blocker);
    case "VolumeRestrictions":
      return stuck(volumeRestricted(pod, blocker));
    case "NodeVolumeLimits":
      return stuck(volumeLimit(lead, blocker));
    case "VolumeBinding":
      return volumeBinding(inquiry, pod, lead, blocker);
    case "VolumeZone":
      return volumeElsewhere(inquiry, pod, blocker.claim, blocker.volume, [blocker.unmet]);
    case "PodTopologySpread":
      return stuck(topologySpread(inquiry, pod, lead, blocker));
    case "InterPodAffinity":
      return interPodRule(inquiry, pod, lead, blocker);
    case "DynamicResources":
      return deviceBlocked(inquiry, pod, blocker);
  }
}

/** One link for an obstacle that is not the deepest: it is named, and not followed. */
function mention(inquiry: Inquiry, pod: Pod, obstacle: Obstacle): Cause[] {
  const lead = { obstacle, others: [], alike: [obstacle], runnerUp: obstacle };
  const { blocker, taintKind } = obstacle;
  const isTaint = blocker.filter === "TaintToleration" && taintKind && taintKind.family !== "cordon";
  const links = isTaint
    ? [untoleratedTaint(inquiry, pod, lead, blocker.taint, taintKind)]
    : explainObstacle(inquiry, pod, lead).chain.slice(0, 1);
  const isTempting = taintKind?.family === "custom" || taintKind?.family === "cordon";
  const warning = {
    message: text`${isTaint ? "Removing the taint" : "Uncordoning"} alone will not help: the pod would still not fit on ${obstacle.node}.`,
  };
  return links.map((link) => ({ ...link, advice: isTempting ? [warning] : [] }));
}

/** Where the nearest node holds a spread constraint's minimum down, that is why the other nodes are shut too. */
function spreadBehind(inquiry: Inquiry, pod: Pod, { obstacle, runnerUp }: Lead): Cause[] {
  if (
    runnerUp?.blocker.filter !== "PodTopologySpread" ||
    runnerUp.blocker.reason !== "skew" ||
    obstacle.blocker.filter === "PodTopologySpread"
  )
    return [];
  return [topologySpread(inquiry, pod, { obstacle: runnerUp, others: [], alike: [runnerUp] }, runnerUp.blocker)];
}

/** Where a bound volume ties the pod to the nearest nodes, that is why the rest do not count. */
function volumeBehind(inquiry: Inquiry, pod: Pod, { obstacle, others }: Lead): Cause[] {
  const isTie = (blocker: Blocker): blocker is Extract<Blocker, { volume: unknown }> => "volume" in blocker;
  if ([obstacle, ...others].some(({ blocker }) => isTie(blocker))) return [];
  const tie = inquiry.placementOf(pod).verdicts.flatMap(({ blockers }) => blockers.filter(isTie))[0];
  return tie ? [volumeTies(tie.claim, tie.volume, [tie.unmet].flat())] : [];
}

const HELD_BY_PODS = [
  "NodeResourcesFit",
  "NodePorts",
  "InterPodAffinity",
  "VolumeRestrictions",
  "NodeVolumeLimits",
  "PodTopologySpread",
];

/** Why a pod fits no node. */
export function blockedEverywhere(inquiry: Inquiry, pod: Pod): Outcome {
  const lead = leadOf(inquiry, pod, inquiry.placementOf(pod));
  if (!lead) return stuck(unknown(inquiry, pod, text`${inquiry.who(pod)} has no node.`, []));
  const { obstacle, others } = lead;
  const outcome = explainObstacle(inquiry, pod, lead);
  const isAboutTheNode = obstacle.distance > 0 && obstacle.blocker.filter !== "NodeAffinity";
  const symptoms = [
    ...volumeBehind(inquiry, pod, lead),
    ...spreadBehind(inquiry, pod, lead),
    ...(isAboutTheNode ? others.toReversed().flatMap((other) => mention(inquiry, pod, other)) : []),
  ];
  const rollout =
    outcome.state === "stuck" && HELD_BY_PODS.includes(obstacle.blocker.filter)
      ? rolloutHoldsPlace(inquiry, pod)
      : undefined;
  const whole = after(symptoms, rollout ? { state: "stuck", chain: [...outcome.chain, rollout] } : outcome);
  // A pod that should itself lift the taint needs a toleration, not a node without the taint.
  const root = whole.chain.at(-1);
  const isOwnFault =
    root?.code === "dependency-deadlock" &&
    root.objects.some((each) => refKey(each) === refKey(inquiry.workloadOf(pod)));
  return { ...whole, lever: others.length === 0 && obstacle.taintKind && !isOwnFault ? obstacle : undefined };
}
