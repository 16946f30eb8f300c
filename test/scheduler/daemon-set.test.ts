import { expect, test } from "vitest";
import { wantsDaemonPod } from "../../src/scheduler/daemon-set.js";
import { slim } from "../../src/snapshot/kinds.js";
import { node, workload } from "../support/objects.js";

const having = (condition: string) => ({ taints: [`node.kubernetes.io/${condition}`] });

test.each([
  ["a full node gets a pod", { allocatable: { pods: "0" } }, {}, true],
  ["a cordoned node gets a pod", having("unschedulable:NoSchedule"), {}, true],
  ["not-ready:NoExecute is tolerated by itself", having("not-ready:NoExecute"), {}, true],
  ["not-ready:NoSchedule is not", having("not-ready:NoSchedule"), {}, false],
  ["a node without a network gets no ordinary pod", having("network-unavailable:NoSchedule"), {}, false],
  ["it gets one on the host's network", having("network-unavailable:NoSchedule"), { hostNetwork: true }, true],
  ["the template's own tolerations count", { taints: ["x:NoSchedule"] }, { tolerations: [{ key: "x" }] }, true],
  ["the template's selector must match", {}, { nodeSelector: { gpu: "yes" } }, false],
  ["the template's node name must match", {}, { nodeName: "b" }, false],
])("%s", (_, nodeParts, spec, want) => {
  const daemonSet = slim("DaemonSet", workload("DaemonSet", "agent", { template: { spec } }));
  expect(wantsDaemonPod(daemonSet, slim("Node", node("a", nodeParts)))).toBe(want);
});
