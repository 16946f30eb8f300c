import type { Node } from "../../snapshot/kinds/node.js";
import { hasEnded, type Pod } from "../../snapshot/kinds/pod.js";
import type { SpreadConstraint } from "../../snapshot/kinds/pod-spec.js";
import { matchesSelector, type Selector, selectorOf } from "../../snapshot/selector.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import type { SpreadBlocker } from "../blockers.js";
import { type Attempt, allOf, type NodeCheck } from "../filter.js";
import { nodeRulesOf } from "../node-matching.js";
import { untoleratedTaints } from "./taint-toleration.js";

const filter = "PodTopologySpread";

/** From 1.34 the API server has merged `matchLabelKeys` already. Merging twice does no harm. */
function selectorFor({ selector, matchLabelKeys }: SpreadConstraint, { labels }: Pod): Selector | undefined {
  return selector && [...selector, ...selectorOf([...labels].filter(([key]) => matchLabelKeys.includes(key)))];
}

/** A full node still counts, and by default so does a tainted one: they hold the minimum down. */
function inclusionFor({ spec }: Pod, { honorsAffinity, honorsTaints }: SpreadConstraint): (node: Node) => boolean {
  const unmetRules = nodeRulesOf(spec);
  return (node) =>
    spec.spread.every(({ topologyKey }) => node.labels.has(topologyKey)) &&
    !(honorsAffinity && unmetRules(node).length > 0) &&
    !(honorsTaints && untoleratedTaints(node, spec.tolerations).length > 0);
}

function countByNode(snapshot: Snapshot, namespace: string, selector: Selector | undefined): Map<string, number> {
  const counts = new Map<string, number>();
  // Here, unlike anywhere else, an empty selector matches nothing.
  if (!selector?.length) return counts;
  for (const other of snapshot.pods.matching(namespace, selector)) {
    if (other.deletedAt === undefined && !hasEnded(other))
      counts.set(other.nodeName, (counts.get(other.nodeName) ?? 0) + 1);
  }
  return counts;
}

function checkConstraint({ snapshot, pod }: Attempt, constraint: SpreadConstraint): NodeCheck {
  const { topologyKey, maxSkew, minDomains } = constraint;
  const selector = selectorFor(constraint, pod);
  const isCounted = inclusionFor(pod, constraint);
  const matches = (other: Pod): boolean => other.namespace === pod.namespace && matchesSelector(selector, other.labels);
  const self = Number(matches(pod));

  const byNode = countByNode(snapshot, pod.namespace, selector);
  const domains = new Map<string, number>();
  for (const { name, labels } of snapshot.all("Node").filter(isCounted)) {
    const domain = labels.get(topologyKey) ?? "";
    domains.set(domain, (domains.get(domain) ?? 0) + (byNode.get(name) ?? 0));
  }
  const [lowest = 0, nextLowest = Number.POSITIVE_INFINITY] = Uint32Array.from(domains.values()).sort();
  const missingLabel: SpreadBlocker[] = [{ filter, reason: "missing-label", constraint }];

  return (node, nominated) => {
    const domain = node.labels.get(topologyKey);
    if (domain === undefined) return missingLabel;
    if (!snapshot.knows("Pod")) return [];
    const placed = domains.get(domain) ?? 0;
    const count = placed + (nominated.length > 0 && isCounted(node) ? nominated.filter(matches).length : 0);
    // Pods nominated to the emptiest domain raise the minimum with it.
    const emptiest = count > placed && placed === lowest ? Math.min(count, nextLowest) : lowest;
    const minimum = domains.size < minDomains ? 0 : emptiest;
    if (count + self - minimum <= maxSkew) return [];
    return [{ filter, reason: "skew", constraint, domain, count, minimum, domains }];
  };
}

export function podTopologySpread(attempt: Attempt): NodeCheck | undefined {
  return allOf(attempt.pod.spec.spread.map((constraint) => checkConstraint(attempt, constraint)));
}
