import type { Pod } from "../../snapshot/kinds/pod.js";
import type { PodAffinityTerm } from "../../snapshot/kinds/pod-spec.js";
import { groupBy } from "../../snapshot/multi-map.js";
import { compareText } from "../../snapshot/object-ref.js";
import { remembering } from "../../snapshot/remembering.js";
import { matchesSelector } from "../../snapshot/selector.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { asSchedulerReads, podsSelectedBy, readsNamespaceLabels, selectionBy, termSelects } from "../affinity-terms.js";
import type { InterPodBlocker } from "../blockers.js";
import { type Attempt, allOf, hostOf, type NodeCheck } from "../filter.js";

const filter = "InterPodAffinity";

type Reason = "anti-affinity" | "repelled";

function byDomain(snapshot: Snapshot, pods: readonly Pod[], topologyKey: string): Map<string | undefined, Pod[]> {
  const domains = groupBy(pods, (pod) => hostOf(snapshot, pod)?.labels.get(topologyKey));
  domains.delete(undefined);
  return domains;
}

/** Only a pod that matches every term counts. */
function checkAffinity({ snapshot, pod, canRelyOn }: Attempt): NodeCheck[] {
  const terms = pod.spec.podAffinity;
  const [first, ...others] = terms;
  if (!first) return [];
  const selects = (other: Pod) => (term: PodAffinityTerm) => termSelects(snapshot, term, pod.namespace, other);
  const partners = podsSelectedBy(snapshot, first, pod.namespace).filter((other) => others.every(selects(other)));
  const rules = terms.map((term) => ({ term, domains: byDomain(snapshot, partners, term.topologyKey) }));
  const isFirstOfItsKind = rules.every(({ domains }) => domains.size === 0) && terms.every(selects(pod));
  const seesAll = (!terms.some(readsNamespaceLabels) || canRelyOn("Namespace")) && snapshot.knows("Pod");

  return rules.map(({ term, domains }) => {
    const noLabel: InterPodBlocker[] = [{ filter, reason: "affinity", term, lacksLabel: true }];
    const noPartner: InterPodBlocker[] = [{ filter, reason: "affinity", term, lacksLabel: false }];
    return ({ labels }, nominated) => {
      if (!labels.has(term.topologyKey)) return noLabel;
      if (nominated.some((other) => terms.every(selects(other)))) return [];
      return isFirstOfItsKind || !seesAll || domains.has(labels.get(term.topologyKey)) ? [] : noPartner;
    };
  });
}

/** Blocks the domains that hold any pod. A node without the term's label is in no domain, and passes. */
function blockDomains(reason: Reason, term: PodAffinityTerm, podsIn: (domain: string) => Pod[]): NodeCheck {
  const blockersIn = remembering((domain: string | undefined): InterPodBlocker[] => {
    const pods = domain === undefined ? [] : podsIn(domain);
    return pods.length > 0 ? [{ filter, reason, term, pods }] : [];
  });
  return ({ labels }) => blockersIn(labels.get(term.topologyKey));
}

function keepApart(snapshot: Snapshot, reason: Reason, term: PodAffinityTerm, pods: readonly Pod[]): NodeCheck[] {
  const domains = byDomain(snapshot, pods, term.topologyKey);
  return domains.size > 0 ? [blockDomains(reason, term, (domain) => domains.get(domain) ?? [])] : [];
}

/** Looks only into the domains that are asked about, which for a what-if is one. */
function keepApartFromMany(snapshot: Snapshot, term: PodAffinityTerm, home: string): NodeCheck {
  const nodesIn = groupBy(snapshot.nodes, ({ labels }) => labels.get(term.topologyKey));
  const isSelected = selectionBy(snapshot, term, home);
  return blockDomains("anti-affinity", term, (domain) => {
    const pods: Pod[] = [];
    for (const { name } of nodesIn.get(domain) ?? []) {
      for (const other of snapshot.pods.onNode(name)) if (isSelected(other)) pods.push(other);
    }
    return pods;
  });
}

function checkAntiAffinity({ snapshot, pod, canRelyOn }: Attempt): NodeCheck[] {
  const many = snapshot.nodes.length;
  return pod.spec.podAntiAffinity.flatMap((term) => {
    if (readsNamespaceLabels(term)) canRelyOn("Namespace");
    const selected = podsSelectedBy(snapshot, term, pod.namespace, many);
    return selected.length < many
      ? keepApart(snapshot, "anti-affinity", term, selected)
      : keepApartFromMany(snapshot, term, pod.namespace);
  });
}

/** Other pods' anti-affinity keeps away even a pod that has no rules of its own. */
function checkRepelled({ snapshot, pod, canRelyOn }: Attempt): NodeCheck[] {
  const aimedAtLabels = remembering((terms: readonly PodAffinityTerm[]) =>
    terms.filter(({ selector }) => matchesSelector(selector, pod.labels)),
  );
  const carriers = new Map<PodAffinityTerm, Pod[]>();
  for (const other of snapshot.pods.mayRepel(pod.labels)) {
    for (const term of aimedAtLabels(other.spec.podAntiAffinity)) {
      if (readsNamespaceLabels(term)) canRelyOn("Namespace");
      if (!termSelects(snapshot, term, other.namespace, pod)) continue;
      if (!carriers.has(term)) carriers.set(term, []);
      carriers.get(term)?.push(other);
    }
  }
  // Pods whose specs differ, as a StatefulSet's do, hold equal copies of one term.
  return [...groupBy(carriers, ([term]) => JSON.stringify(term))]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([, copies]) =>
      keepApart(
        snapshot,
        "repelled",
        copies[0][0],
        copies.flatMap(([, pods]) => pods),
      ),
    );
}

/** The scheduler counts a nominated pod on its own node only, and not across that node's domain. */
function checkNominated({ snapshot, pod }: Attempt): NodeCheck {
  return ({ labels }, nominated) => {
    const clashes = (carrier: Pod, target: Pod): PodAffinityTerm[] =>
      carrier.spec.podAntiAffinity.filter(
        (term) => labels.has(term.topologyKey) && termSelects(snapshot, term, carrier.namespace, target),
      );
    return nominated.flatMap((other): InterPodBlocker[] => [
      ...clashes(pod, other).map((term) => ({ filter, reason: "anti-affinity", term, pods: [other] }) as const),
      ...clashes(other, pod).map((term) => ({ filter, reason: "repelled", term, pods: [other] }) as const),
    ]);
  };
}

function withTermsAsRead(attempt: Attempt): Attempt {
  const { snapshot, pod } = attempt;
  const podAffinity = pod.spec.podAffinity.map((term) => asSchedulerReads(snapshot, term));
  const podAntiAffinity = pod.spec.podAntiAffinity.map((term) => asSchedulerReads(snapshot, term));
  return { ...attempt, pod: { ...pod, spec: { ...pod.spec, podAffinity, podAntiAffinity } } };
}

export function interPodAffinity(asWritten: Attempt): NodeCheck | undefined {
  const attempt = withTermsAsRead(asWritten);
  const { podAffinity, podAntiAffinity } = attempt.pod.spec;
  const repelled = checkRepelled(attempt);
  // The scheduler then skips this filter, and so overlooks the nominated pods' rules too.
  if (podAffinity.length + podAntiAffinity.length + repelled.length === 0) return undefined;
  return allOf([...checkAffinity(attempt), ...checkAntiAffinity(attempt), ...repelled, checkNominated(attempt)]);
}
