import type { Diagnosis } from "../engine/diagnosis.js";
import { type ObjectRef, uniqueRefs } from "../snapshot/object-ref.js";

const MAX_NODES = 3;

function blamedNodes({ chain }: Diagnosis): ObjectRef[] {
  const blamed = chain.toReversed().flatMap(({ objects }) => objects.filter(({ kind }) => kind === "Node"));
  return uniqueRefs(blamed).slice(0, MAX_NODES);
}

/**
 * What to check with the API server before an answer goes out: a watch can be silent for seconds unnoticed.
 * Only so many are read, so what would be called missing comes first.
 */
export function groundsOf(diagnoses: readonly Diagnosis[]): ObjectRef[] {
  return [...diagnoses.flatMap(({ assumedMissing }) => assumedMissing), ...diagnoses.flatMap(blamedNodes)];
}
