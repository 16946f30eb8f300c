import type { Node } from "../snapshot/kinds/node.js";
import type { PodSpec } from "../snapshot/kinds/pod-spec.js";
import { type Labels, type NodeSelectorTerm, type Requirement, satisfies, selectorOf } from "../snapshot/selector.js";
import type { NodeAffinityBlocker } from "./blockers.js";

const NAME_FIELD = "metadata.name";
const LABEL_VALUE = /^(?:[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?)?$/;

/** A value that no label could have, such as `-1`, makes the scheduler drop the whole term. */
function holdsFor(requirement: Requirement, labels: Labels): boolean {
  return (
    satisfies(requirement, labels.get(requirement.key)) && requirement.values.every((value) => LABEL_VALUE.test(value))
  );
}

/**
 * What the nearest term lacks, or undefined where a term matches. Empty terms match nothing.
 * Without a name, as for a volume's affinity, requirements on fields are ignored.
 */
export function unmetTerms(
  terms: readonly NodeSelectorTerm[],
  { labels, name }: { readonly labels: Labels; readonly name?: string },
): readonly Requirement[] | undefined {
  let nearest: Requirement[] | undefined;
  for (const { expressions, fields } of terms) {
    if (expressions.length + fields.length === 0) continue;
    const unmet = expressions.filter((each) => !holdsFor(each, labels));
    if (name) unmet.push(...fields.filter((each) => !satisfies(each, each.key === NAME_FIELD ? name : "")));
    if (unmet.length === 0) return undefined;
    if (!nearest || unmet.length < nearest.length) nearest = unmet;
  }
  return nearest ?? [];
}

/** The only nodes that the scheduler looks at, where every term names its own, as a DaemonSet pod's does. */
export function pinnedNodeNames({ nodeAffinity }: PodSpec): readonly string[] | undefined {
  if (!nodeAffinity?.length) return undefined;
  const names = new Set<string>();
  for (const { fields } of nodeAffinity) {
    const [first, ...others] = fields.filter(({ key, operator }) => key === NAME_FIELD && operator === "In");
    if (!first) return undefined;
    for (const name of first.values) if (others.every(({ values }) => values.includes(name))) names.add(name);
  }
  return [...names];
}

/** Holds nodes against a spec's node selector and required node affinity. */
export function nodeRulesOf(spec: PodSpec): (node: Node) => NodeAffinityBlocker[] {
  const selector = selectorOf(spec.nodeSelector);
  const nodeNames = pinnedNodeNames(spec);
  const pinned = nodeNames && ({ filter: "NodeAffinity", reason: "pinned", nodeNames } as const);
  return (node) => {
    const blockers: NodeAffinityBlocker[] = [];
    const unselected = selector.filter((each) => !satisfies(each, node.labels.get(each.key)));
    if (unselected.length > 0) blockers.push({ filter: "NodeAffinity", reason: "selector", unmet: unselected });
    if (pinned && !pinned.nodeNames.includes(node.name)) return [...blockers, pinned];
    const unmet = spec.nodeAffinity && unmetTerms(spec.nodeAffinity, node);
    if (unmet) blockers.push({ filter: "NodeAffinity", reason: "affinity", unmet });
    return blockers;
  };
}

export function unmetNodeRules(spec: PodSpec, node: Node): NodeAffinityBlocker[] {
  return nodeRulesOf(spec)(node);
}
