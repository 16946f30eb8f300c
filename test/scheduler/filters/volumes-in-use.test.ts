import { claim, node, object, pod, storageClass, volume, ZONE } from "../../support/objects.js";
import { named, testPlacements } from "../table.js";

const STORAGE = "storage.k8s.io/v1";
const bound = (name: string, parts = {}) => [claim(name, { boundTo: name, ...parts }), volume(name, parts)];
const mounting = (name: string, on: string, source: object) =>
  pod(name, { on, spec: { volumes: [{ name: "v", ...source }] } });
const gce = (readOnly: boolean) => ({ gcePersistentDisk: { pdName: "disk", readOnly } });
const limited = (name: string, count: number, driver = "csi.example") => [
  node(name),
  object(STORAGE, "CSINode", name, { spec: { drivers: [{ name: driver, allocatable: { count } }] } }),
];
const leftover = [
  ...limited("a", 1),
  ...bound("old"),
  ...bound("data"),
  object(STORAGE, "VolumeAttachment", "old", {
    spec: { attacher: "csi.example", nodeName: "a", source: { persistentVolumeName: "old" } },
  }),
  pod("new", { claims: ["data"] }),
];
const atLimit = [{ filter: "NodeVolumeLimits", limit: 1, attached: 1, wanted: 1 }];
const heldBy = (reason: string, name: string) => [{ filter: "VolumeRestrictions", reason, holders: named(name) }];

testPlacements([
  {
    name: "a ReadWriteOncePod claim in use blocks every node",
    cluster: [
      ...[node("a"), node("b"), ...bound("data", { spec: { accessModes: ["ReadWriteOncePod"] } })],
      ...[pod("old", { on: "a", claims: ["data"] }), pod("new", { claims: ["data"] })],
    ],
    want: { a: heldBy("read-write-once-pod", "old"), b: heldBy("read-write-once-pod", "old") },
  },
  {
    name: "a ReadWriteOnce claim in use blocks none",
    cluster: [
      node("a"),
      node("b"),
      ...bound("data"),
      pod("old", { on: "a", claims: ["data"] }),
      pod("new", { claims: ["data"] }),
    ],
    want: { a: [], b: [] },
  },
  {
    name: "an inline disk is shared only where both pods only read it",
    cluster: [
      node("a"),
      node("b"),
      mounting("writer", "a", gce(false)),
      mounting("reader", "b", gce(true)),
      mounting("new", "", gce(true)),
    ],
    want: { a: heldBy("disk", "writer"), b: [] },
  },
  {
    name: "a volume that the node already has takes no further slot",
    cluster: [
      ...[...limited("a", 1), ...limited("b", 1), ...bound("data"), ...bound("other")],
      ...[
        pod("x", { on: "a", claims: ["data"] }),
        pod("y", { on: "b", claims: ["other"] }),
        pod("new", { claims: ["data"] }),
      ],
    ],
    want: { a: [], b: atLimit },
  },
  {
    name: "an in-tree class's unbound claim counts against the CSI driver that replaced it",
    cluster: [
      ...limited("a", 0, "ebs.csi.aws.com"),
      storageClass("gp2", { provisioner: "kubernetes.io/aws-ebs" }),
      ...[claim("data", { className: "gp2" }), pod("new", { claims: ["data"] })],
    ],
    want: { a: [{ filter: "NodeVolumeLimits", driver: "ebs.csi.aws.com" }] },
  },
  { name: "a leftover attachment takes a slot from 1.32", minorVersion: 32, cluster: leftover, want: { a: atLimit } },
  { name: "a leftover attachment takes none in 1.31", minorVersion: 31, cluster: leftover, want: { a: [] } },
  {
    name: "limits that could not be read are a gap",
    unread: ["CSINode"],
    cluster: [node("a"), ...bound("data"), pod("new", { claims: ["data"] })],
    want: { a: [] },
    gaps: [{ type: "unread", kind: "CSINode" }],
  },
  {
    name: "a volume's beta zone label lists alternatives, and a node with no zone passes",
    cluster: [
      ...[node("a", { labels: { [ZONE]: "a" } }), node("c", { labels: { [ZONE]: "c" } }), node("none")],
      ...bound("data", { labels: { "failure-domain.beta.kubernetes.io/zone": "a__b" } }),
      pod("new", { claims: ["data"] }),
    ],
    want: { a: [], c: [{ filter: "VolumeZone", unmet: { values: ["a", "b"] } }], none: [] },
  },
]);
