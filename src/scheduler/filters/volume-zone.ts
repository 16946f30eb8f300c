import type { PersistentVolume } from "../../snapshot/kinds/storage.js";
import { type Requirement, satisfies } from "../../snapshot/selector.js";
import type { Attempt, NodeCheck } from "../filter.js";
import { directClaimsOf } from "../volumes/claims.js";
import { BETA_PREFIX, STABLE_PREFIX } from "../volumes/migration.js";

const ZONE_KEYS = [BETA_PREFIX, STABLE_PREFIX].flatMap((prefix) => [`${prefix}zone`, `${prefix}region`]);

function zonesOf({ labels }: PersistentVolume): Requirement[] {
  return ZONE_KEYS.flatMap((key) => {
    const values = labels.get(key)?.split("__");
    return values && !values.includes("") ? { key, operator: "In", values } : [];
  });
}

export function volumeZone({ snapshot, pod }: Attempt): NodeCheck | undefined {
  const rules = directClaimsOf(snapshot, pod).flatMap((claim) => {
    const volume = snapshot.get("PersistentVolume", claim.volumeName);
    return volume ? zonesOf(volume).map((unmet) => ({ filter: "VolumeZone", claim, volume, unmet }) as const) : [];
  });
  if (rules.length === 0) return undefined;

  return ({ labels }) => {
    // A node with no zone labels at all is taken to be in a cluster of one zone.
    if (!ZONE_KEYS.some((key) => labels.has(key))) return [];
    const valueFor = (key: string): string | undefined =>
      labels.get(key) ?? labels.get(key.replace(BETA_PREFIX, STABLE_PREFIX));
    return rules.filter(({ unmet }) => !satisfies(unmet, valueFor(unmet.key)));
  };
}
