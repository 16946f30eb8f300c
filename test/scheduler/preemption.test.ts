import { expect, test } from "vitest";
import { place } from "../../src/scheduler/placement.js";
import { preemptionOptions } from "../../src/scheduler/preemption.js";
import { container, node, pod, podIn, type Raw, REQUIRED, snapshotOf, ZONE } from "../support/objects.js";

const using = (name: string, on: string, cpu: string, spec = {}) =>
  pod(name, { on, requests: { cpu }, labels: { app: "x" }, spec });
const urgent = (cpu: string, spec = {}) => using("new", "", cpu, { priority: 10, ...spec });
const onPort = { containers: [container("c", undefined, { ports: [{ containerPort: 80, hostPort: 80 }] })] };
const rule = { labelSelector: { matchLabels: { app: "x" } }, topologyKey: ZONE };
const inZone = (name: string, zone: string, parts = {}) => node(name, { labels: { [ZONE]: zone }, ...parts });

test.each<[string, Raw[], string[] | undefined]>([
  [
    "the node with the fewest victims is chosen",
    [
      node("a"),
      node("b"),
      using("a1", "a", "2"),
      using("a2", "a", "2"),
      using("big", "b", "3"),
      using("small", "b", "1"),
      urgent("3"),
    ],
    ["b", "big"],
  ],
  ["a pod of equal priority is safe", [node("a"), using("peer", "a", "4", { priority: 10 }), urgent("1")], undefined],
  [
    "eviction cannot lift a taint",
    [node("a", { taints: ["x:NoSchedule"] }), using("old", "a", "4"), urgent("1")],
    undefined,
  ],
  [
    "the lowest priority goes first, though it is the smaller",
    [node("a"), using("big", "a", "3", { priority: 5 }), using("small", "a", "1"), urgent("1")],
    ["a", "small"],
  ],
  [
    "the scheduler gives up where the pod's partner by affinity ranks below it",
    [
      ...[inZone("a", "z"), using("partner", "a", "1"), pod("other", { on: "a", requests: { cpu: "3" } })],
      pod("new", { requests: { cpu: "2" }, spec: { priority: 10, affinity: { podAffinity: { [REQUIRED]: [rule] } } } }),
    ],
    undefined,
  ],
  ["eviction cannot enlarge a node", [node("a"), using("old", "a", "4"), urgent("5")], undefined],
  [
    "only a port's holder goes",
    [node("a"), using("other", "a", "1"), using("holder", "a", "0", onPort), urgent("0", onPort)],
    ["a", "holder"],
  ],
  [
    "a victim on another node of the domain is out of reach",
    [
      ...[inZone("a", "z"), inZone("b", "z"), using("one", "a", "1"), using("two", "b", "1")],
      urgent("1", { affinity: { podAntiAffinity: { [REQUIRED]: [rule] } } }),
    ],
    undefined,
  ],
  [
    "no more pods go than the skew needs",
    [
      ...[
        inZone("a", "a"),
        inZone("b", "b", { taints: ["x:NoSchedule"] }),
        using("one", "a", "1"),
        using("two", "a", "1"),
      ],
      urgent("1", { topologySpreadConstraints: [{ ...rule, maxSkew: 2 }] }),
    ],
    ["a", "two"],
  ],
])("%s", (_, cluster, want) => {
  const snapshot = snapshotOf(cluster);
  const waiting = podIn(snapshot, "new");
  const before = place(snapshot, waiting);
  const found = preemptionOptions(snapshot, waiting, before);
  expect(found && [found.node, ...found.victims].map(({ name }) => name)).toEqual(want);
  expect(place(snapshot, waiting)).toEqual(before);
});
