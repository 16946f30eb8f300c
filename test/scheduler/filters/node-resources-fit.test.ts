import { minutesAgo, node, object, pod } from "../../support/objects.js";
import { testPlacements } from "../table.js";

const GPU = "example.com/gpu";
const short = (resource: string, amounts = {}) => ({ filter: "NodeResourcesFit", resource, ...amounts });
const nominee = (name: string, nominatedNodeName: string, priority: number) =>
  pod(name, { requests: { cpu: "3" }, spec: { priority }, status: { nominatedNodeName } });

testPlacements([
  {
    name: "an exact fit passes, and one millicore more does not",
    cluster: [
      node("a"),
      node("b"),
      pod("x", { on: "a", requests: { cpu: "3" } }),
      pod("y", { on: "b", requests: { cpu: "3001m" } }),
      pod("new", { requests: { cpu: "1" } }),
    ],
    want: { a: [], b: [short("cpu", { requested: 1000n, used: 3001n, allocatable: 4000n })] },
  },
  {
    name: "every shortfall is reported, and a resource that the node does not list is zero",
    cluster: [
      node("a", { allocatable: { pods: "0" } }),
      pod("new", { requests: { [GPU]: "1", memory: "1Ti", cpu: "5" } }),
    ],
    want: { a: [short("pods"), short("cpu"), short("memory"), short(GPU, { allocatable: 0n })] },
  },
  {
    name: "a zero request passes on an overcommitted node",
    cluster: [node("a"), pod("old", { on: "a", requests: { cpu: "9" } }), pod("new", { requests: { cpu: "0" } })],
    want: { a: [] },
  },
  {
    name: "a terminating pod holds its room, and an ended one does not",
    cluster: [
      node("a"),
      node("b"),
      pod("leaving", { on: "a", requests: { cpu: "4" }, metadata: { deletionTimestamp: minutesAgo(1) } }),
      pod("done", { on: "b", requests: { cpu: "4" }, status: { phase: "Succeeded" } }),
      pod("new", { requests: { cpu: "1" } }),
    ],
    want: { a: [short("cpu")], b: [] },
  },
  {
    name: "a nominated pod holds room against its equals and lessers, but not against itself",
    cluster: [
      node("a"),
      node("b"),
      node("c"),
      nominee("equal", "a", 5),
      nominee("lesser", "b", 4),
      nominee("new", "c", 5),
    ],
    want: { a: [short("cpu", { used: 3000n })], b: [], c: [] },
  },
  {
    name: "a resource that a device class backs is counted only where the node offers it",
    cluster: [
      node("a"),
      node("b", { allocatable: { [GPU]: "1" } }),
      object("resource.k8s.io/v1", "DeviceClass", "gpu", { spec: { extendedResourceName: GPU } }),
      pod("new", { requests: { [GPU]: "2" } }),
    ],
    want: { a: [], b: [short(GPU)] },
    gaps: [{ type: "device-allocation", claimName: GPU }],
  },
  {
    name: "pods that could not be read are a gap",
    unread: ["Pod"],
    cluster: [node("a"), pod("new")],
    want: { a: [] },
    gaps: [{ type: "unread", kind: "Pod" }],
  },
]);
