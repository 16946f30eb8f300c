import { parseMilli, type Resources, toSchedulerUnits } from "../quantity.js";
import type { Quantities } from "./fields.js";

export type ContainerRole = "main" | "sidecar" | "init";

export interface RequestParts {
  /** Init containers and sidecars in their order. Each counts the most of its views: spec, and status in a resize. */
  readonly containers: readonly { readonly role: ContainerRole; readonly views: readonly (Quantities | undefined)[] }[];
  readonly podLevel?: Quantities;
  readonly overhead?: Quantities;
}

function larger(a: bigint, b: bigint): bigint {
  return a > b ? a : b;
}

function milliOf(amounts: Quantities | undefined, resource: string): bigint {
  return parseMilli(amounts?.[resource] ?? "0") ?? 0n;
}

export function isPodLevelResource(resource: string): boolean {
  return resource === "cpu" || resource === "memory" || resource.startsWith("hugepages-");
}

function containersNeed({ containers }: RequestParts, resource: string): bigint {
  let [main, sidecars, initPeak] = [0n, 0n, 0n];
  for (const { role, views } of containers) {
    const amount = views.map((view) => milliOf(view, resource)).reduce(larger, 0n);
    if (role === "main") main += amount;
    else if (role === "sidecar") sidecars += amount;
    else initPeak = larger(initPeak, sidecars + amount);
  }
  return larger(main + sidecars, initPeak);
}

/** What the scheduler reserves for a pod. Zero requests are left out, since they always fit. */
export function totalRequests(parts: RequestParts): Resources {
  const all = [...parts.containers.flatMap(({ views }) => views), parts.podLevel, parts.overhead];
  const totals = new Map<string, bigint>();
  for (const resource of [...new Set(all.flatMap((amounts) => Object.keys(amounts ?? {})))].sort()) {
    const isSetForPod = parts.podLevel?.[resource] !== undefined && isPodLevelResource(resource);
    const need = isSetForPod ? milliOf(parts.podLevel, resource) : containersNeed(parts, resource);
    const total = toSchedulerUnits(resource, need + milliOf(parts.overhead, resource));
    if (total > 0n) totals.set(resource, total);
  }
  return totals;
}
