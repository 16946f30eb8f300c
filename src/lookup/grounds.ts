import type { Diagnosis } from "../engine/diagnosis.js";
import { type ObjectRef, uniqueRefs } from "../snapshot/object-ref.js";

const MAX_NODES = 3;

/** What to check with the API server before an answer goes out: a watch can be silent for seconds unnoticed. */
export function groundsOf({ assumedMissing, chain }: Diagnosis): ObjectRef[] {
  const blamed = chain.toReversed().flatMap(({ objects }) => objects.filter(({ kind }) => kind === "Node"));
  return [...assumedMissing, ...uniqueRefs(blamed).slice(0, MAX_NODES)];
}
