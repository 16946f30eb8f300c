import { expect } from "vitest";
import { claim, container, node, object, pod, volume } from "../support/objects.js";
import { testPlacements } from "./table.js";

const STORAGE = "storage.k8s.io/v1";
const FEATURE = "RestartAllContainersOnContainerExits";
const restarting = pod("new", {
  spec: { containers: [container("main", undefined, { restartPolicyRules: [{ action: "RestartAllContainers" }] })] },
});
const mounting = [node("a"), pod("new", { claims: ["data"] }), claim("data", { boundTo: "v" }), volume("v")];
const strictDriver = object(STORAGE, "CSIDriver", "csi.example", { spec: { preventPodSchedulingIfMissing: true } });
const registered = object(STORAGE, "CSINode", "a", { spec: { drivers: [{ name: "csi.example" }] } });
const naming = (words: string) => [{ type: "newer-rule", rule: expect.stringContaining(words) } as const];

testPlacements(
  [
    {
      name: "a feature that a node does not declare is a gap",
      minorVersion: 36,
      cluster: [node("a"), restarting],
      gaps: naming(FEATURE),
    },
    {
      name: "a feature that every node declares is none",
      minorVersion: 36,
      cluster: [node("a", { status: { declaredFeatures: [FEATURE] } }), restarting],
    },
    { name: "before 1.36 features are not checked", minorVersion: 35, cluster: [node("a"), restarting] },
    {
      name: "a driver that must be on the node, and is not, is a gap",
      cluster: [...mounting, strictDriver],
      gaps: naming("csi.example"),
    },
    { name: "a driver that is on every node is none", cluster: [...mounting, strictDriver, registered] },
    {
      name: "a scheduling group is a gap",
      cluster: [node("a"), pod("new", { spec: { schedulingGroup: { podGroupName: "gang" } } })],
      gaps: naming("scheduling group"),
    },
  ].map((row) => ({ ...row, want: { a: [] } })),
);
