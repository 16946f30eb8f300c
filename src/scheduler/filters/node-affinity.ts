import type { Attempt, NodeCheck } from "../filter.js";
import { nodeRulesOf } from "../node-matching.js";

export function nodeAffinity({ pod: { spec } }: Attempt): NodeCheck | undefined {
  return spec.nodeSelector.size > 0 || spec.nodeAffinity ? nodeRulesOf(spec) : undefined;
}
