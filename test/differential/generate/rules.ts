import { HOSTNAME, REQUIRED, ZONE } from "../../support/objects.js";
import type { Dice } from "./dice.js";
import { EFFECTS, TAINT_KEYS, ZONES } from "./nodes.js";

export const NAMESPACES = {
  default: { team: "red" },
  shop: { team: "red", tier: "front" },
  tools: {},
};
const APPS = ["web", "db", "cache", "rare"];
const TOPOLOGY_KEYS = [HOSTNAME, ZONE, "rack"];
const NODE_LABELS = { [ZONE]: ZONES, disk: ["ssd", "hdd", ""], rack: ["r1", "r2"] };

export function podLabels(dice: Dice) {
  return {
    app: dice.maybe(90, () => dice.pick("web", "web", "web", "db", "db", "cache", dice.pick(...APPS))),
    track: dice.maybe(60, () => dice.pick("stable", "canary")),
  };
}

function requirement(dice: Dice, choices: Record<string, readonly string[]>) {
  const key = dice.pick(...Object.keys(choices));
  const operator = dice.pick("In", "In", "NotIn", "Exists", "DoesNotExist");
  return { key, operator, values: operator.endsWith("In") ? dice.some(2, choices[key]) : undefined };
}

export function tolerations(dice: Dice) {
  return dice.several(1, 4, () => {
    const effect = dice.maybe(60, () => dice.pick(...EFFECTS));
    if (dice.chance(10)) return { operator: "Exists", effect };
    const key = dice.pick(...TAINT_KEYS, "node.kubernetes.io/unschedulable");
    if (dice.chance(40)) return { key, operator: "Exists", effect };
    return { key, operator: dice.pick("Equal", undefined), value: dice.pick("x", "y", undefined), effect };
  });
}

export function nodeSelector(dice: Dice) {
  return Object.fromEntries(dice.some(2, Object.keys(NODE_LABELS)).map((key) => [key, dice.pick(...NODE_LABELS[key])]));
}

export function nodeTerms(dice: Dice, nodeNames: readonly string[]) {
  const expression = () =>
    dice.chance(25)
      ? { key: "generation", operator: dice.pick("Gt", "Lt"), values: [dice.pick("3", "5", "007", "many")] }
      : requirement(dice, NODE_LABELS);
  const field = () => ({
    key: "metadata.name",
    operator: dice.pick("In", "In", "NotIn"),
    values: [dice.pick(...nodeNames, "gone")],
  });
  return dice.several(1, 2, () => ({
    matchExpressions: dice.maybe(85, () => dice.several(1, 2, expression)),
    matchFields: dice.maybe(25, () => dice.several(1, 2, field)),
  }));
}

export function nodeAffinity(dice: Dice, nodeNames: readonly string[]) {
  return { [REQUIRED]: { nodeSelectorTerms: nodeTerms(dice, nodeNames) } };
}

function podSelector(dice: Dice) {
  if (dice.chance(10)) return dice.pick({}, undefined);
  if (dice.chance(30)) return { matchExpressions: [requirement(dice, { app: APPS })] };
  return { matchLabels: { app: dice.pick("web", ...APPS) } };
}

export function podTerms(dice: Dice) {
  const namespaceSelector = () =>
    dice.pick<object>(
      {},
      { matchLabels: { team: "red" } },
      { matchLabels: { "kubernetes.io/metadata.name": "shop" } },
      { matchExpressions: [requirement(dice, { team: ["red", "blue"], tier: ["front"] })] },
    );
  const terms = dice.several(1, 2, () => {
    const labelSelector = podSelector(dice);
    return {
      labelSelector,
      topologyKey: dice.pick(...TOPOLOGY_KEYS),
      namespaces: dice.maybe(20, () => dice.some(2, Object.keys(NAMESPACES))),
      namespaceSelector: dice.maybe(30, namespaceSelector),
      [dice.pick("matchLabelKeys", "mismatchLabelKeys")]: labelSelector && dice.maybe(15, () => ["track"]),
    };
  });
  return { [REQUIRED]: terms };
}

export function spreadConstraints(dice: Dice) {
  return dice.some(2, TOPOLOGY_KEYS).map((topologyKey) => {
    const labelSelector = podSelector(dice);
    const isRequired = dice.chance(90);
    return {
      topologyKey,
      labelSelector,
      maxSkew: dice.pick(1, 1, 2),
      whenUnsatisfiable: isRequired ? "DoNotSchedule" : "ScheduleAnyway",
      minDomains: isRequired ? dice.maybe(30, () => dice.pick(2, 3, 4, 20)) : undefined,
      matchLabelKeys: labelSelector && dice.maybe(25, () => ["track"]),
      nodeAffinityPolicy: dice.pick("Honor", "Ignore", undefined),
      nodeTaintsPolicy: dice.pick("Honor", "Ignore", undefined),
    };
  });
}
