import { taintCode } from "../diagnosis/phrases.js";
import { shell } from "../diagnosis/snippets.js";
import { names, type Text, text } from "../diagnosis/text.js";
import type { Node } from "../snapshot/kinds/node.js";
import { CORDON_TAINT, formatTaint, sameTaint, type Taint } from "../snapshot/taint.js";
import type { NodeChange } from "./remedy.js";

/** A change, before its nodes are chosen. */
export type Edit =
  | { readonly action: "remove-taint" | "add-taint"; readonly taint: Taint }
  | { readonly action: "uncordon"; readonly taint?: undefined };

/** The node as the edit would leave it, once the node controller has caught up. */
export function edited(node: Node, edit: Edit): Node {
  if (edit.action === "add-taint") return { ...node, taints: [...node.taints, edit.taint] };
  const lifted = edit.taint ?? CORDON_TAINT;
  return {
    ...node,
    unschedulable: node.unschedulable && edit.action !== "uncordon",
    taints: node.taints.filter((taint) => !sameTaint(taint, lifted)),
  };
}

export function isNeeded(node: Node, edit: Edit): boolean {
  if (edit.action === "uncordon") return node.unschedulable;
  return node.taints.some((taint) => sameTaint(taint, edit.taint)) === (edit.action === "remove-taint");
}

export function commandFor(change: NodeChange): string {
  if (change.action === "uncordon") return shell("kubectl", "uncordon", ...change.nodes);
  const { key, effect } = change.taint;
  return shell(
    "kubectl",
    "taint",
    "node",
    ...change.nodes,
    change.action === "add-taint" ? formatTaint(change.taint) : `${key}:${effect}-`,
  );
}

export function titleFor(change: NodeChange): Text {
  const nodes = names(change.nodes.map((name) => ({ kind: "Node", name })));
  if (change.action === "uncordon") return text`Uncordon ${nodes}`;
  return change.action === "add-taint"
    ? text`Add the taint ${taintCode(change.taint)} to ${nodes}`
    : text`Remove the taint ${taintCode(change.taint)} from ${nodes}`;
}
