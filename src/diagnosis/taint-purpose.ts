import type { Node, Writer } from "../snapshot/kinds/node.js";
import type { Pod } from "../snapshot/kinds/pod.js";
import { compareRefs } from "../snapshot/object-ref.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { formatTaint, type Taint, tolerates } from "../snapshot/taint.js";
import type { Inquiry } from "./inquiry.js";
import { kindOfTaint, type TaintKind } from "./known-taints.js";
import { ago } from "./phrases.js";
import { code, type Text, text } from "./text.js";

/** A sign that a custom taint fences something, and is no leftover. */
export type Fence = "relied-on" | "pool" | "no-execute" | "words";

const FENCE_WORDS =
  /dedicat|reserv|exclusiv|isolat|secur|restrict|decommission|retir|tenant|gpu|do.?not|(?:^|[^a-z])(?:only|bad|pci|team|purpose|workload|role|pool|sku|spot|windows|hold)(?:[^a-z]|$)/i;

const QUARANTINE_WORDS =
  /quarantin|compromis|forensic|incident|investigat|suspect|breach|(?<!de)fault|degraded|broken|defect|corrupt|unhealthy/i;

/** The taint says that something is wrong with the node, so a toleration is no safe way round it. */
export function isQuarantine({ key, value = "" }: Taint): boolean {
  return QUARANTINE_WORDS.test(`${key}=${value}`);
}

/** It names the taint's key. A pod that tolerates everything did not choose it. */
function reliesOn(taint: Taint, { owner, spec }: Pod): boolean {
  if (owner?.kind === "DaemonSet" || owner?.kind === "Node") return false;
  return spec.tolerations.some(
    (each) => each.key === taint.key && tolerates(each, { ...taint, effect: each.effect || taint.effect }),
  );
}

export function podsRelyingOn(snapshot: Snapshot, node: Node, taint: Taint): Pod[] {
  return [...snapshot.pods.onNode(node.name)].filter((pod) => reliesOn(taint, pod)).sort(compareRefs);
}

function poolOf(snapshot: Snapshot, node: Node): ReturnType<typeof snapshot.get<"NodePool">> {
  return snapshot.get("NodePool", node.labels.get("karpenter.sh/nodepool") ?? "");
}

function isDeclaredByPool(snapshot: Snapshot, node: Node, taint: Taint): boolean {
  return (
    poolOf(snapshot, node)?.taints.some(({ key }) => key === taint.key) ||
    node.annotations.get("node.gke.io/last-applied-node-taints")?.split(",").includes(formatTaint(taint)) ||
    // Pools commonly set a label and a taint of the same name, and kubelets register with their pool's taints.
    node.labels.get(taint.key) === (taint.value ?? "") ||
    node.taintsWriter?.manager === "kubelet"
  );
}

export function fencesOf(inquiry: Inquiry, node: Node, taint: Taint): Fence[] {
  return inquiry.remember(`fences ${node.name} ${formatTaint(taint)}`, () => findFences(inquiry.snapshot, node, taint));
}

function findFences(snapshot: Snapshot, node: Node, taint: Taint): Fence[] {
  const signs: Record<Fence, boolean> = {
    "relied-on": [...snapshot.pods.onNode(node.name)].some((pod) => reliesOn(taint, pod)),
    pool: isDeclaredByPool(snapshot, node, taint),
    "no-execute": taint.effect === "NoExecute",
    words: isQuarantine(taint) || FENCE_WORDS.test(`${taint.key}=${taint.value ?? ""}`),
  };
  return (Object.keys(signs) as Fence[]).filter((fence) => signs[fence]);
}

/** The catalogue's word, except that a node's pool may declare any taint as one that it only starts with. */
export function kindOnNode(snapshot: Snapshot, node: Node, taint: Taint): TaintKind {
  const kind = kindOfTaint(taint);
  const isStartup =
    kind.family === "custom" && poolOf(snapshot, node)?.startupTaints.some(({ key }) => key === taint.key);
  return isStartup ? { family: "startup" } : kind;
}

/** The list of taints has one owner, so this tells who last changed any of them. */
export function lastWritten({ now }: Inquiry, what: Text, writer: Writer | undefined): Text | undefined {
  if (!writer) return undefined;
  const isBystander = writer.manager === "kube-controller-manager";
  return text`${what} last written by ${code(writer.manager)}${writer.at !== undefined && `, ${ago(now, writer.at)}`}${isBystander && "; it rewrites the whole list, so that does not say who set this one"}.`;
}
