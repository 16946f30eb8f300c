import { conditionOf } from "../../snapshot/kinds/fields.js";
import { isReady, type Node } from "../../snapshot/kinds/node.js";
import { type Cause, cause } from "../cause.js";
import type { Inquiry } from "../inquiry.js";
import { type Outcome, stuck } from "../outcome.js";
import { ago, gist, nodesThat } from "../phrases.js";
import { kubectl } from "../snippets.js";
import { join, quote, type Text, text } from "../text.js";
import { formatDuration } from "../words.js";
import { lacksNetwork, networkPlugin } from "./network-plugin.js";

const KUBELET_LOG = "journalctl -u kubelet -n 50 --no-pager";

const PRESSURES = {
  disk: {
    condition: "DiskPressure",
    of: "disk",
    fix: "Free disk space on the node (old images, logs, emptyDir volumes), or give it a larger disk.",
    command: "df -h /var/lib/kubelet /var/lib/containerd",
  },
  memory: {
    condition: "MemoryPressure",
    of: "memory",
    fix: "Find what uses more memory than it requests, and limit or move it.",
    command: "kubectl top pods -A --sort-by=memory",
  },
  pid: {
    condition: "PIDPressure",
    of: "process ids",
    fix: "Find what is leaking processes or threads on the node.",
    command: "ps -eo nlwp,pid,comm --sort=-nlwp",
  },
} as const;

export type Pressure = keyof typeof PRESSURES;

export function pressureNamedIn(words: string): Pressure {
  if (/disk|ephemeral|inodes|space/i.test(words)) return "disk";
  return /\bpids?\b|PIDPressure/i.test(words) ? "pid" : "memory";
}

function report({ now }: Inquiry, node: Node, type: string): Text | undefined {
  const condition = conditionOf(node, type);
  if (!condition?.message) return undefined;
  return text`${node} says: ${quote(condition.message)}${condition.since !== undefined && ` (for ${formatDuration(now - condition.since)})`}`;
}

export function isUnreachable(node: Node): boolean {
  return conditionOf(node, "Ready")?.status === "Unknown";
}

export function nodePressure(inquiry: Inquiry, pressure: Pressure, node: Node, nodes: readonly Node[] = [node]): Cause {
  const { condition, of, fix, command } = PRESSURES[pressure];
  return cause("node-pressure", {
    message: text`${nodesThat(nodes, "is", "are")} short of ${of}.`,
    evidence: conditionOf(node, condition)?.status === "True" ? report(inquiry, node, condition) : undefined,
    objects: nodes,
    identity: `${pressure} ${node.name}`,
    advice: [{ message: [fix], command }],
  });
}

export function nodeUnreachable(inquiry: Inquiry, node: Node, nodes: readonly Node[] = [node]): Cause {
  const has = (name: string): boolean => node.taints.some(({ key }) => key.endsWith(`/${name}`));
  const since = isUnreachable(node) ? conditionOf(node, "Ready")?.since : undefined;
  let [state, fix] = [
    "unreachable: the kubelet has stopped reporting",
    "Check that the machine is up, and that its kubelet runs and can reach the API server. If the machine is gone for good, delete the node.",
  ];
  if (has("shutdown")) [state, fix] = ["shut down, the cloud provider says", "Start the machine, or replace it."];
  if (has("out-of-service"))
    [state, fix] = [
      "marked out of service",
      "Ask whoever marked it whether the machine has recovered. The mark must stay until then, or its volumes cannot move.",
    ];
  return cause("node-unreachable", {
    message: text`${nodesThat(nodes, "is", "are")} ${state}.`,
    evidence: since === undefined ? undefined : text`${node} went silent ${ago(inquiry.now, since)}.`,
    objects: nodes,
    identity: node.name,
    advice: [{ message: [fix], command: kubectl("describe", node) }],
  });
}

/** `nodes` are all not ready; the chain follows the first. */
export function nodeNotReady(inquiry: Inquiry, node: Node, nodes: readonly Node[] = [node]): Outcome {
  if (isUnreachable(node)) return stuck(nodeUnreachable(inquiry, node, nodes));
  if (lacksNetwork(node)) return networkPlugin(inquiry, node, nodes.filter(lacksNetwork));
  const [isLagging, said] = [isReady(node), conditionOf(node, "Ready")];
  const message = isLagging
    ? text`${nodesThat(nodes, "is", "are")} ready, but still tainted as not ready.`
    : text`${nodesThat(nodes, "is", "are")} not ready${said ? said.message && text`: ${gist(said.message)}` : ": no kubelet has reported yet"}.`;
  const link = cause("node-not-ready", {
    message,
    evidence: join([!isLagging && report(inquiry, node, "Ready")]),
    objects: nodes,
    identity: node.name,
    advice: [
      isLagging
        ? {
            message: text`The node controller lifts that taint within seconds. If it stays, check that kube-controller-manager runs.`,
          }
        : { message: text`Read the kubelet's log on ${node}, and check its container runtime.`, command: KUBELET_LOG },
    ],
  });
  const isAboutToLift = isLagging && inquiry.isWithin("quick", conditionOf(node, "Ready")?.since);
  return { state: isAboutToLift ? "progressing" : "stuck", chain: [link] };
}
