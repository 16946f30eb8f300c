import { expect, it } from "vitest";
import { explainTogether } from "../../src/engine/explain.js";
import { groupByRootCause, survey } from "../../src/engine/survey.js";
import { NOW, node, pod, snapshotOf } from "../support/objects.js";
import { buttonsOf, MAINTENANCE, replicas } from "./ask.js";

const nodes = ["a", "b", "c"].map((name) => node(name, { taints: [MAINTENANCE] }));
const two = { requests: { cpu: "2" } };
const elsewhere = { namespace: "shop", spec: { nodeSelector: { disk: "floppy" } } };
const groupsOf = (...objects) => groupByRootCause(survey(snapshotOf(...objects), { now: NOW }));

it("groups pods by root cause, across workloads, the largest group first", () => {
  const groups = groupsOf(
    nodes,
    replicas("odd", 1, elsewhere),
    replicas("web", 3),
    replicas("api", 2),
    pod("well", { on: "a" }),
  );
  expect(
    groups.map(({ root, members, workloads }) => [root.code, members.length, workloads.map(({ name }) => name)]),
  ).toEqual([
    ["untolerated-taint", 5, ["api", "web"]],
    ["node-selector-mismatch", 1, ["odd"]],
  ]);
});

it("keeps a group's key while its pods and nodes are replaced, and not when the taint is another", () => {
  const [{ key }] = groupsOf(nodes, replicas("web", 2));
  expect(groupsOf(node("d", { taints: [MAINTENANCE] }), replicas("api", 1))[0].key).toBe(key);
  expect(groupsOf(node("a", { taints: ["other=true:NoSchedule"] }), replicas("web", 2))[0].key).not.toBe(key);
});

it("keeps to the namespaces asked for", () => {
  const snapshot = snapshotOf(nodes, replicas("odd", 1, elsewhere), replicas("web", 1));
  const subjects = [...survey(snapshot, { now: NOW, namespaces: ["shop"] })].map(({ subject }) => subject.name);
  expect(subjects).toEqual(["odd-0"]);
});

it("makes one plan for all the workloads of a group", () => {
  const snapshot = snapshotOf(nodes, replicas("web", 2, two), replicas("api", 1, two));
  const [{ members }] = groupByRootCause(survey(snapshot, { now: NOW }));
  const [plan] = buttonsOf(
    explainTogether(
      snapshot,
      members.map(({ subject }) => subject),
      { now: NOW },
    ),
  );
  expect(plan.nodes).toEqual(["a", "b"]);
  expect(plan.placedPods.map(({ name }) => name)).toEqual(["api-0", "web-0", "web-1"]);
  expect(plan.blastRadius.otherPods).toEqual([]);
});
