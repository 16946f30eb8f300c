import type { Node } from "../../snapshot/kinds/node.js";
import type { Pod } from "../../snapshot/kinds/pod.js";
import { type Cause, cause } from "../cause.js";
import { agentState, readLogs, runsOn } from "../components.js";
import type { Inquiry } from "../inquiry.js";
import type { Component } from "../known-taints.js";
import { likelyMeant } from "../near.js";
import { type Lead, nodesOf } from "../obstacles.js";
import { type Outcome, stuck } from "../outcome.js";
import { titled } from "../phrases.js";
import { kubectl } from "../snippets.js";
import { code, type Text, text } from "../text.js";
import { followComponent } from "./node-agent.js";
import { requestYaml } from "./quantity-slips.js";

/** `nvidia.com/gpu` is served by something named like `nvidia-device-plugin`. */
function pluginFor(resource: string): Component {
  const words = resource
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter((word) => word.length > 2 && !["com", "org", "gpu", "devices", "k8s"].includes(word));
  const vendor = `(?:${words.join("|") || "gpu"})`;
  return {
    title: "its device plugin",
    pattern: new RegExp(
      `${vendor}.*(?:plugin|-dp)|device-?plugin.*${vendor}|^${/gpu/i.test(resource) ? "(?:gpu-)?" : ""}device-?plugin(?:-d\\w*)?$`,
    ),
  };
}

/** A node shows that it has the hardware by a capacity with nothing allocatable, or by a label or taint. */
function seemsEquipped(node: Node, resource: string): boolean {
  const hints = [resource, ...(/gpu/i.test(resource) ? ["gpu", "accelerator"] : [])];
  const marks = [...node.labels].map((label) => label.join("=")).concat(node.taints.map(({ key }) => key));
  return node.capacity.has(resource) || marks.some((mark) => hints.some((hint) => mark.includes(hint)));
}

export function resourceNotOffered(inquiry: Inquiry, pod: Pod, lead: Lead, resource: string): Outcome {
  const { nodes } = inquiry.snapshot;
  const offered = new Set(
    nodes.flatMap(({ allocatable }) => [...allocatable].filter(([, amount]) => amount > 0n).map(([name]) => name)),
  );
  const lack = text`${inquiry.who(pod)} needs ${code(resource)}, which no node ${offered.has(resource) && "that it could use "}offers`;
  const link = (message: Text, advice: Cause["advice"] = []): Cause =>
    cause("resource-not-offered", { message, objects: nodesOf(lead), identity: resource, advice });
  const meant = offered.has(resource) ? undefined : likelyMeant(resource, offered);
  const container = pod.spec.containers.find(({ requests }) => requests[resource]);
  if (meant && container) {
    const fix = {
      message: text`Correct the name in ${titled(inquiry.workloadOf(pod))}, in the limits too.`,
      yaml: requestYaml(container, meant, container.requests[resource] ?? "1"),
      namespace: pod.namespace,
    };
    return { ...stuck(link(text`${lack}; it looks like a slip for ${code(meant)}.`, [fix])), isSlip: true };
  }
  const equipped = (offered.has(resource) ? nodesOf(lead) : nodes).find((node) => seemsEquipped(node, resource));
  const plugin = pluginFor(resource);
  const node = equipped ?? nodesOf(lead).find((each) => runsOn(inquiry, plugin, each)) ?? lead.obstacle.node;
  if (!resource.includes("/"))
    return stuck(
      link(text`${lack}.`, [
        {
          message: text`Set it up on a node and restart the kubelet, or drop the request.`,
          command: kubectl("describe", node),
        },
      ]),
    );
  const found = agentState(inquiry, plugin, node);
  // A plugin that keeps away from nodes without the hardware is right to.
  const state = found.is === "elsewhere" && !equipped ? { is: "unseen" as const } : found;
  const followed = followComponent(inquiry, {
    state,
    node,
    link: (clause) => link(text`${lack}: on ${node}, its device plugin ${clause}.`),
    consequence: text`${node} offers no ${code(resource)}`,
  });
  if (followed) return followed;
  if (state.is === "ready")
    return stuck(
      link(text`${lack}: its device plugin runs on ${node}, but finds no healthy device.`, [
        { message: text`Check that the node has the hardware and its driver.` },
        readLogs(state.pod),
      ]),
    );
  const fix = equipped
    ? text`${equipped} seems to have the hardware. Install the driver and the device plugin for it.`
    : text`Add a node with that hardware and its device plugin, or drop the request.`;
  return stuck(
    link(text`${lack}${state.is === "absent" && ", and no device plugin for it is installed"}.`, [{ message: fix }]),
  );
}
