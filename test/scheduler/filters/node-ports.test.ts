import { container, node, pod } from "../../support/objects.js";
import { named, testPlacements } from "../table.js";

const listener = (port: object, more = {}) =>
  container("c", undefined, { ports: [{ containerPort: 80, ...port }], ...more });
const listening = (name: string, on: string | undefined, port: object = {}) =>
  pod(name, { on, spec: { containers: [listener({ hostPort: 80, ...port })] } });
const sidecar = pod("old", {
  on: "a",
  spec: { initContainers: [listener({ hostPort: 80 }, { restartPolicy: "Always" })] },
});
const heldBy = (name: string) => [{ filter: "NodePorts", port: { port: 80 }, holders: named(name) }];

testPlacements([
  {
    name: "a held port blocks and names its holder, unless the protocol differs",
    cluster: [
      node("a"),
      node("b"),
      listening("tcp", "a"),
      listening("udp", "b", { protocol: "UDP" }),
      listening("new", ""),
    ],
    want: { a: heldBy("tcp"), b: [] },
  },
  {
    name: "0.0.0.0 is a wildcard and :: is not",
    cluster: [
      node("a"),
      node("b"),
      listening("four", "a"),
      listening("six", "b", { hostIP: "::" }),
      listening("new", "", { hostIP: "10.0.0.1" }),
    ],
    want: { a: heldBy("four"), b: [] },
  },
  {
    name: "on the host's network a container port is a host port",
    cluster: [
      node("a"),
      listening("old", "a"),
      pod("new", { spec: { hostNetwork: true, containers: [listener({})] } }),
    ],
    want: { a: heldBy("old") },
  },
  {
    name: "a sidecar's port counts from 1.34",
    minorVersion: 34,
    cluster: [node("a"), sidecar, listening("new", "")],
    want: { a: heldBy("old") },
  },
  {
    name: "with no server version, an older kubelet says that a sidecar's port does not count",
    cluster: [node("a", { status: { nodeInfo: { kubeletVersion: "v1.33.4-eks-1" } } }), sidecar, listening("new", "")],
    want: { a: [] },
  },
]);
