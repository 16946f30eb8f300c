import type { Snapshot } from "../snapshot/snapshot.js";

/** Stands in where nothing tells the version: the newest that the filters were held against. */
const ASSUMED_MINOR_VERSION = 34;

/** The scheduler's minor version. A saved file tells only the kubelets', and no kubelet is newer than it. */
export function minorVersionOf(snapshot: Snapshot): number {
  if (snapshot.minorVersion !== undefined) return snapshot.minorVersion;
  const kubelets = new Set(snapshot.all("Node").map(({ kubeletVersion }) => kubeletVersion));
  const minors = [...kubelets].map((version) => Number(/^v?1\.(\d+)/.exec(version)?.[1] ?? 0));
  return Math.max(0, ...minors) || ASSUMED_MINOR_VERSION;
}
