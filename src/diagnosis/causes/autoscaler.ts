import type { ClusterEvent } from "../../snapshot/kinds/event.js";
import type { NodePool } from "../../snapshot/kinds/karpenter.js";
import type { Pod } from "../../snapshot/kinds/pod.js";
import { refKey } from "../../snapshot/object-ref.js";
import { type Requirement, satisfies } from "../../snapshot/selector.js";
import { isTolerated, repels, type Taint } from "../../snapshot/taint.js";
import { type Advice, type Cause, cause } from "../cause.js";
import type { CauseCode } from "../codes.js";
import type { Inquiry } from "../inquiry.js";
import { type Outcome, progressing } from "../outcome.js";
import { ago, amountOf, heard, taintCode, titled } from "../phrases.js";
import { kubectl, tolerationYaml } from "../snippets.js";
import { code, join, quote, type Text, text, unfinished } from "../text.js";
import { formatDuration } from "../words.js";

/** An autoscaler's latest word on a pod. `limited`: a pool may suit the pod, but cannot grow. */
export interface Stance {
  readonly is: "adding" | "limited" | "unable";
  readonly by: "Cluster Autoscaler" | "Karpenter";
  readonly event: ClusterEvent;
  /** When it first set out to add a node. */
  readonly since: number;
}

const AT_MAXIMUM =
  /max (?:node group size|cluster|total)|exceed(?:s|ed)? limits|limits? (?:exceeded|reached|have been exhausted)/i;
const FAILED_TO_GROW = /backoff|not ready for scale-up|quota|out of resources|insufficient capacity|unfulfillable/i;
const LACK_OF_ROOM: readonly CauseCode[] = [
  "insufficient-resources",
  "too-many-pods",
  "no-nodes",
  "node-being-removed",
];
/** Where the autoscaler finds that a new node would break the same rule, the rule stays the story. */
const CURED_BY_A_NODE: readonly CauseCode[] = [
  "host-port-conflict",
  "pod-anti-affinity",
  "topology-spread",
  "volume-limit",
];
const CURED_BY_A_POOL: readonly CauseCode[] = [
  "node-selector-mismatch",
  "resource-not-offered",
  "volume-node-conflict",
];

function isKarpenter({ reporter, message }: ClusterEvent): boolean {
  return /karpenter/i.test(reporter) || /^(?:Failed to schedule pod,|Pod should schedule on)/.test(message);
}

function isAdding(event: ClusterEvent): boolean {
  return event.reason === "TriggeredScaleUp" || (event.reason === "Nominated" && isKarpenter(event));
}

function isRefusal(event: ClusterEvent): boolean {
  return (
    event.reason === "NotTriggerScaleUp" ||
    event.reason === "FailedScaleUp" ||
    (event.reason === "FailedScheduling" && isKarpenter(event))
  );
}

export function stanceOn({ snapshot, now, patience }: Inquiry, pod: Pod): Stance | undefined {
  // An autoscaler repeats a refusal every few minutes for as long as it holds.
  const events = snapshot
    .eventsAbout(pod)
    .filter((each) => !isRefusal(each) || now - each.lastSeen <= 2 * patience.slow);
  const event = events.find((each) => isAdding(each) || isRefusal(each));
  if (!event) return undefined;
  const isLimited =
    event.reason === "FailedScaleUp" || AT_MAXIMUM.test(event.message) || FAILED_TO_GROW.test(event.message);
  return {
    is: isAdding(event) ? "adding" : isLimited ? "limited" : "unable",
    by: isKarpenter(event) ? "Karpenter" : "Cluster Autoscaler",
    event,
    since: Math.min(event.firstSeen, ...events.filter(isAdding).map(({ firstSeen }) => firstSeen)),
  };
}

/** Karpenter's own providers set these from the instance that they choose, so a pool need not list them. */
const INSTANCE_LABEL = /^(?:(?:node|topology)\.)?kubernetes\.io\/(?:instance-type|zone|region|arch|os)$|^karpenter\./;

function labelOf(pool: NodePool, key: string): string | undefined {
  return key === "karpenter.sh/nodepool" ? pool.name : pool.nodeLabels.get(key);
}

function poolOffers(pool: NodePool, wanted: Requirement): boolean {
  const fixed = labelOf(pool, wanted.key);
  if (fixed !== undefined) return satisfies(wanted, fixed);
  const rules = pool.requirements.filter(({ key }) => key === wanted.key);
  if (rules.length === 0) return INSTANCE_LABEL.test(wanted.key);
  return wanted.operator !== "In" || wanted.values.some((value) => rules.every((rule) => satisfies(rule, value)));
}

/** Whether a pool that is now empty might have the label or, with none given, a larger size. Then it is no slip. */
export function couldSupply(inquiry: Inquiry, pod: Pod, label?: Requirement): boolean {
  const stance = stanceOn(inquiry, pod);
  if (stance?.is === "adding") return true;
  const pools = inquiry.snapshot.all("NodePool");
  const declares = (pool: NodePool): boolean =>
    label !== undefined && labelOf(pool, label.key) !== undefined && poolOffers(pool, label);
  if (pools.length > 0)
    return pools.some((pool) => (stance?.is === "unable" ? declares(pool) : !label || poolOffers(pool, label)));
  // A group at its maximum is not empty, so its labels are on nodes already.
  return stance?.is === "limited" && FAILED_TO_GROW.test(stance.event.message);
}

function poolTrouble(pool: NodePool, pod: Pod): Text | undefined {
  const notReady = pool.conditions.find(({ type, status }) => type === "Ready" && status === "False");
  if (notReady) return text`NodePool ${pool} is not ready: ${quote(notReady.message || notReady.reason)}`;
  const spent = [...pool.limits].find(
    ([resource, limit]) => (pool.used.get(resource) ?? 0n) + (pod.requests.get(resource) ?? 0n) > limit,
  );
  return (
    spent &&
    text`NodePool ${pool} is limited to ${amountOf(...spent)}, and has ${amountOf(spent[0], pool.used.get(spent[0]) ?? 0n)} already.`
  );
}

function barringTaint({ taints }: NodePool, pod: Pod): Taint | undefined {
  return taints.find((taint) => repels(taint) && !isTolerated(taint, pod.spec.tolerations));
}

function poolsFor(inquiry: Inquiry, pod: Pod): NodePool[] {
  return poolsWithLabels(inquiry, pod).filter((pool) => !barringTaint(pool, pod));
}

function poolsWithLabels({ snapshot }: Inquiry, pod: Pod): NodePool[] {
  return snapshot
    .all("NodePool")
    .filter((pool) =>
      [...pod.spec.nodeSelector].every(([key, value]) => poolOffers(pool, { key, operator: "In", values: [value] })),
    );
}

/** What keeps the NodeClaim that Karpenter promised from becoming a node. */
function claimTrouble(
  { snapshot }: Inquiry,
  { event }: Stance,
): { readonly evidence: Text; readonly hasFailed: boolean } | undefined {
  const claim = snapshot.get("NodeClaim", /nodeclaim\/([\w.-]+)/.exec(event.message)?.[1] ?? "");
  const stage = ["Launched", "Registered", "Initialized"]
    .map((type) => claim?.conditions.find((each) => each.type === type && each.status !== "True"))
    .find(Boolean);
  if (!claim || !stage) return undefined;
  return {
    evidence: text`NodeClaim ${claim} is not ${code(stage.type)}: ${quote(stage.message || stage.reason)}`,
    hasFailed: stage.type === "Launched" && (stage.status === "False" || /fail|error|insufficient/i.test(stage.reason)),
  };
}

/** An autoscaler's refusal: the link, and its gist as a clause that can follow what the pod lacks. */
interface Refusal {
  readonly link: Cause;
  readonly clause: Text;
}

function verdictOf(inquiry: Inquiry, pod: Pod, { is, by, event, since }: Stance): readonly [Text, Advice] {
  if (is === "adding")
    return [
      text`set out to add a node ${ago(inquiry.now, since)}, but none has come`,
      { message: text`Find out why the new machine did not start or join: quota, capacity, or its bootstrap.` },
    ];
  if (AT_MAXIMUM.test(event.message))
    return [
      text`cannot add a node: its pool is at its maximum size`,
      { message: text`Raise the pool's ${by === "Karpenter" ? "limits" : "maximum"}, or free room.` },
    ];
  if (is === "limited")
    return [
      text`failed to add a node`,
      { message: text`Find out why the last scale-up failed: cloud quota and capacity are common.` },
    ];
  const [pool] = poolsFor(inquiry, pod).length === 0 ? poolsWithLabels(inquiry, pod) : [];
  const taint = pool && barringTaint(pool, pod);
  if (taint)
    return [
      text`cannot use NodePool ${pool}, whose taint ${taintCode(taint)} is not tolerated`,
      {
        message: text`If the pod belongs in that pool, add this toleration to ${titled(inquiry.workloadOf(pod))}.`,
        yaml: tolerationYaml(taint),
      },
    ];
  return [
    text`has no pool whose nodes would suit the pod`,
    { message: text`Add a pool that suits the pod, or change what the pod asks for.` },
  ];
}

function cannotHelp(inquiry: Inquiry, pod: Pod, stance: Stance): Refusal {
  const { by, event } = stance;
  const pools = by === "Karpenter" ? poolsFor(inquiry, pod) : [];
  const [verdict, fix] = verdictOf(inquiry, pod, stance);
  const clause = text`${by} ${verdict}`;
  const status = kubectl("describe", {
    kind: "ConfigMap",
    namespace: "kube-system",
    name: "cluster-autoscaler-status",
  });
  const link = cause("autoscaler-cannot-help", {
    message: text`${clause}.`,
    evidence: join([
      heard(inquiry.now, event),
      claimTrouble(inquiry, stance)?.evidence,
      ...pools.slice(0, 3).map((pool) => poolTrouble(pool, pod)),
    ]),
    objects: pools,
    identity: `${by} ${stance.is === "unable" ? refKey(inquiry.workloadOf(pod)) : stance.is}`,
    namespace: pod.namespace,
    advice: [{ ...fix, command: by === "Karpenter" ? "kubectl get nodepools,nodeclaims -o wide" : status }],
  });
  return { link, clause };
}

/** Karpenter's events expire or may be unreadable, while its pools still show that none can grow. */
function spentPools(inquiry: Inquiry, pod: Pod): Refusal | undefined {
  const pools = poolsFor(inquiry, pod);
  const troubles = pools.map((pool) => poolTrouble(pool, pod));
  if (pools.length === 0 || troubles.includes(undefined)) return undefined;
  const clause = text`none of Karpenter's pools that suit the pod can grow`;
  const link = cause("autoscaler-cannot-help", {
    message: text`${clause}.`,
    evidence: join(troubles.slice(0, 3)),
    objects: pools,
    identity: "Karpenter limited",
    advice: [{ message: text`Raise the pool's limits, or mend it.`, command: "kubectl get nodepools -o wide" }],
  });
  return { link, clause };
}

/** Adds what an autoscaler is doing, or cannot do, to the outcome for a pod that fits no node. */
export function withAutoscaler(inquiry: Inquiry, pod: Pod, outcome: Outcome): Outcome {
  const stance = stanceOn(inquiry, pod);
  const root = outcome.chain.at(-1)?.code ?? "unknown";
  if (stance?.is === "adding" && inquiry.isWithin("slow", stance.since) && !claimTrouble(inquiry, stance)?.hasFailed) {
    const summary = text`${stance.by} is scaling up for ${inquiry.who(pod)}, and began ${ago(inquiry.now, stance.since)}; allow it up to ${formatDuration(inquiry.patience.slow)}.`;
    const coming = claimTrouble(inquiry, stance)?.evidence ?? heard(inquiry.now, stance.event);
    const chain = outcome.chain.map((link, index) => ({
      ...link,
      evidence: index === 0 ? join([link.evidence, coming]) : link.evidence,
      advice: [],
    }));
    return progressing(summary, chain);
  }
  const refusal = stance ? cannotHelp(inquiry, pod, stance) : spentPools(inquiry, pod);
  if (!refusal || outcome.state !== "stuck") return outcome;
  // An autoscaler comments on every waiting pod. It is the story only where a new node is the cure.
  const wouldSuit = stance?.is !== "unable";
  const isCure =
    LACK_OF_ROOM.includes(root) ||
    outcome.needsOtherPool ||
    (wouldSuit && !outcome.isSlip && [...CURED_BY_A_NODE, ...CURED_BY_A_POOL].includes(root));
  const last = outcome.chain.at(-1);
  if (!isCure || !last || outcome.consequence)
    return { ...outcome, findings: [...(outcome.findings ?? []), { ...refusal.link, advice: [] }] };
  return {
    state: "stuck",
    chain: [...outcome.chain, refusal.link],
    summary: text`${unfinished(last.message)}, and ${refusal.clause}.`,
  };
}
