import { code, type Text, text } from "../diagnosis/text.js";
import { WORKLOAD_KINDS } from "../snapshot/kinds/workload.js";
import type { ClusterObject, Kind } from "../snapshot/kinds.js";
import { groupBy } from "../snapshot/multi-map.js";
import type { ObjectRef } from "../snapshot/object-ref.js";
import { makersOf } from "./former-pod.js";
import type { Lookup } from "./lookup.js";
import { kindOf, type Target } from "./target.js";

export interface Resolution {
  readonly matches: readonly ObjectRef[];
  /** Why a match is not quite what was asked for. */
  readonly note?: (match: ObjectRef) => Text;
}

function scopeOf({ canSee }: Lookup, { namespace }: Target): (ref: ObjectRef) => boolean {
  return (ref) => (namespace === undefined ? !ref.namespace || canSee(ref.namespace) : ref.namespace === namespace);
}

function inSnapshot(lookup: Lookup, kinds: readonly Kind[], target: Target): ObjectRef[] {
  const { snapshot } = lookup;
  const { name, namespace } = target;
  if (namespace !== undefined) return kinds.flatMap((kind) => snapshot.get(kind, name, namespace) ?? []);
  const named = kinds.flatMap((kind): ClusterObject[] => snapshot.all(kind)).filter((each) => each.name === name);
  return named.filter(scopeOf(lookup, target));
}

/** People ask seconds after a change, so what the snapshot has, or lacks, is checked with the API server. */
async function findFresh(lookup: Lookup, kinds: readonly Kind[], target: Target): Promise<ObjectRef[]> {
  const { name, namespace } = target;
  const known = namespace === undefined ? inSnapshot(lookup, kinds, target) : [];
  if (known.length > 1) return known;
  await lookup.fetch(known.length > 0 ? known : kinds.map((kind) => ({ kind, name, namespace })));
  return inSnapshot(lookup, kinds, target);
}

async function findNamed(lookup: Lookup, target: Target): Promise<ObjectRef[]> {
  if (target.kind === "CronJob") return [];
  const found = await findFresh(lookup, [target.kind ?? "Pod"], target);
  return found.length > 0 || target.kind ? found : findFresh(lookup, WORKLOAD_KINDS, target);
}

function newestJobs(lookup: Lookup, target: Target): ObjectRef[] {
  const jobs = lookup.snapshot
    .all("Job")
    .filter(({ owner }) => owner?.kind === "CronJob" && owner.name === target.name)
    .filter(scopeOf(lookup, target))
    .sort((a, b) => (b.createdAt ?? 0) - (a.createdAt ?? 0));
  return [...groupBy(jobs, ({ namespace }) => namespace).values()].map(([newest]) => newest);
}

/** `jobs/report` may mean a pod in the namespace `jobs`. */
function podsInNamespaceLikeKind({ snapshot, canSee }: Lookup, { kind, name, namespace }: Target): ObjectRef[] {
  if (!kind || namespace !== undefined) return [];
  return snapshot
    .all("Namespace")
    .filter((each) => kindOf(each.name) === kind && canSee(each.name))
    .flatMap((each) => snapshot.get("Pod", name, each.name) ?? []);
}

/** Everything that the target could mean, by the first reading of it that finds anything. */
export async function resolve(lookup: Lookup, target: Target): Promise<Resolution> {
  const { kind, name, namespace } = target;
  const preferred = lookup.options.preferredNamespace;
  if (namespace === undefined && kind !== "Node" && preferred !== undefined && lookup.canSee(preferred)) {
    const matches = await findNamed(lookup, { ...target, namespace: preferred });
    if (matches.length > 0) return { matches };
  }
  const named = await findNamed(lookup, target);
  const matches = named.length > 0 ? named : podsInNamespaceLikeKind(lookup, target);
  if (matches.length > 0) return { matches };

  const jobs = !kind || kind === "CronJob" ? newestJobs(lookup, target) : [];
  if (jobs.length > 0) return { matches: jobs, note: () => text`This is the newest Job of the CronJob ${code(name)}.` };
  if ((kind && kind !== "Pod") || lookup.fetchProblem) return { matches: [] };
  return {
    matches: makersOf(lookup.snapshot, name, scopeOf(lookup, target)),
    note: (maker) =>
      text`There is no pod ${code(name)} now: it may have been replaced. This is about the ${maker.kind} ${maker}, whose pods have such names.`,
  };
}
