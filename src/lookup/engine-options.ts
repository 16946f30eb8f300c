import type { Cluster } from "../cluster/cluster.js";
import type { EngineOptions } from "../engine/diagnosis.js";
import type { LookupOptions } from "./answer.js";

export function engineOptionsFor(cluster: Cluster, { policy, patience }: LookupOptions = {}): EngineOptions {
  const health = cluster.health();
  return { now: cluster.now(), policy, patience, staleSince: health.state === "stale" ? health.since : undefined };
}
