import { node, type Raw, ZONE } from "../../support/objects.js";
import type { Dice } from "./dice.js";

export const ZONES = ["a", "b", "c"];
export const REGION = "topology.kubernetes.io/region";
export const BETA_ZONE = "failure-domain.beta.kubernetes.io/zone";
export const GPU = "example.com/gpu";
export const TAINT_KEYS = ["dedicated", "maintenance", "example.com/spot"];
export const EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule"];

function randomTaints(dice: Dice): string[] {
  return dice.some(2, TAINT_KEYS).map((key) => `${key}${dice.pick("", "=x", "=y")}:${dice.pick(...EFFECTS)}`);
}

export function randomNode(dice: Dice, name: string): Raw {
  return node(name, {
    labels: {
      [ZONE]: dice.maybe(85, () => dice.pick(...ZONES)),
      [REGION]: dice.maybe(40, () => dice.pick("east", "west")),
      [BETA_ZONE]: dice.maybe(15, () => dice.pick(...ZONES)),
      "topology.ebs.csi.aws.com/zone": dice.maybe(60, () => dice.pick(...ZONES)),
      rack: dice.maybe(75, () => dice.pick("r1", "r2", "")),
      disk: dice.maybe(70, () => dice.pick("ssd", "hdd", "")),
      generation: dice.maybe(80, () => dice.pick("1", "3", "05", "10", "new")),
    },
    taints: dice.maybe(25, () => randomTaints(dice)),
    spec: { unschedulable: dice.chance(8) },
    allocatable: {
      cpu: dice.pick("2", "3500m", "4", "8"),
      memory: dice.pick("4Gi", "4G", "8Gi", "8589934591"),
      pods: dice.pick("4", "6", "110", "110", "110", "110"),
      "ephemeral-storage": dice.maybe(80, () => dice.pick("10Gi", "1e10")),
      "hugepages-2Mi": dice.maybe(40, () => "8Mi"),
      [GPU]: dice.maybe(50, () => dice.pick("0", "1", "4")),
    },
  });
}
