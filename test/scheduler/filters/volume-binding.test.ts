import { claim, HOSTNAME, minutesAgo, node, object, pod, storageClass, volume, ZONE } from "../../support/objects.js";
import { testPlacements } from "../table.js";

const STORAGE = "storage.k8s.io/v1";
const nodes = [node("a", { labels: { [ZONE]: "a" } }), node("b", { labels: { [ZONE]: "b" } })];
const user = pod("new", { claims: ["data"] });
const late = claim("data", { className: "late" });
const manual = storageClass("late", { provisioner: "kubernetes.io/no-provisioner" });
const localTo = (name: string, nodeName: string, parts = {}) =>
  volume(name, { className: "late", reach: { [HOSTNAME]: nodeName }, ...parts });
const because = (reason: string, more = {}) => [{ filter: "VolumeBinding", reason, ...more }];
const everywhere = (reason: string, more = {}) => ({ a: because(reason, more), b: because(reason, more) });
const ephemeral = pod("new", { spec: { volumes: [{ name: "tmp", ephemeral: {} }] } });

testPlacements([
  {
    name: "a missing claim blocks every node",
    cluster: [...nodes, user],
    want: everywhere("claim-missing", { claimName: "data", isEphemeral: false }),
  },
  {
    name: "a claim that is being deleted blocks every node",
    cluster: [...nodes, user, claim("data", { metadata: { deletionTimestamp: minutesAgo(1) } })],
    want: everywhere("claim-deleting"),
  },
  {
    name: "an ephemeral volume's claim must be the pod's own",
    cluster: [...nodes, ephemeral, claim("new-tmp", { className: "late" }), storageClass("late")],
    want: everywhere("claim-not-owned"),
  },
  {
    name: "an unbound claim blocks unless its class exists and waits for a pod",
    cluster: [...nodes, user, late],
    want: everywhere("claim-unbound"),
  },
  {
    name: "a volume's name alone does not make a claim bound",
    cluster: [...nodes, user, volume("v"), manual, claim("data", { className: "late", spec: { volumeName: "v" } })],
    want: everywhere("claim-unbound"),
  },
  ...[30, 31].map((minorVersion) => ({
    name: `a volume of another attributes class, in 1.${minorVersion}`,
    minorVersion,
    cluster: [...nodes, user, late, manual, localTo("v", "a", { spec: { volumeAttributesClassName: "gold" } })],
    want: { a: minorVersion < 31 ? [] : because("no-volume"), b: because("no-volume") },
  })),
  {
    name: "a claim that is bound to no volume blocks every node",
    cluster: [...nodes, user, claim("data", { boundTo: "v" })],
    want: everywhere("volume-missing"),
  },
  {
    name: "a bound volume keeps the pod where it can be reached",
    cluster: [...nodes, user, claim("data", { boundTo: "v" }), volume("v", { reach: { [ZONE]: "a" } })],
    want: { a: [], b: because("node-conflict", { unmet: [{ key: ZONE, values: ["a"] }] }) },
  },
  {
    name: "an in-tree volume needs its CSI driver's zone label on a node that has migrated the plugin",
    cluster: [
      ...[...nodes, user, claim("data", { boundTo: "v" })],
      volume("v", { reach: { [ZONE]: "a" }, spec: { csi: undefined, awsElasticBlockStore: { volumeID: "vol-1" } } }),
      object(STORAGE, "CSINode", "a", {
        annotations: { "storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs" },
      }),
    ],
    want: {
      a: because("node-conflict", { unmet: [{ key: "topology.ebs.csi.aws.com/zone" }] }),
      b: because("node-conflict", { unmet: [{ key: ZONE }] }),
    },
  },
  {
    name: "a zone rule that lists no zones is not migrated",
    cluster: [
      ...[...nodes, user, claim("data", { boundTo: "v" })],
      volume("v", {
        spec: {
          csi: undefined,
          awsElasticBlockStore: { volumeID: "vol-1" },
          nodeAffinity: {
            required: { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: "Exists" }] }] },
          },
        },
      }),
      object(STORAGE, "CSINode", "a", {
        annotations: { "storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs" },
      }),
    ],
    want: { a: [], b: [] },
  },
  {
    name: "without a provisioner a node needs a volume that is large enough",
    cluster: [...nodes, user, late, manual, localTo("big", "a"), localTo("small", "b", { size: "1G" })],
    want: { a: [], b: because("no-volume") },
  },
  {
    name: "one volume cannot serve two claims",
    cluster: [
      ...nodes,
      pod("new", { claims: ["data", "logs"] }),
      ...[late, claim("logs", { className: "late" }), manual],
      ...[localTo("a1", "a"), localTo("a2", "a"), localTo("b1", "b")],
    ],
    want: { a: [], b: because("no-volume", { claim: { name: "logs" } }) },
  },
  {
    name: "a volume that is reserved for the claim rules out all others",
    cluster: [
      ...[...nodes, user, late, manual, localTo("free", "b")],
      localTo("mine", "a", { spec: { claimRef: { namespace: "default", name: "data" } } }),
    ],
    want: { a: [], b: because("no-volume") },
  },
  {
    name: "a claim that is being provisioned for a node pins the pod there",
    cluster: [
      ...[...nodes, user, storageClass("late")],
      claim("data", { className: "late", annotations: { "volume.kubernetes.io/selected-node": "a" } }),
    ],
    want: { a: [], b: because("other-node-selected") },
  },
  {
    name: "a class provisions only in its allowed topologies",
    cluster: [
      ...[...nodes, user, late],
      storageClass("late", { allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: ["a"] }] }] }),
    ],
    want: { a: [], b: because("topology-not-allowed") },
  },
  {
    name: "a driver that tracks capacity needs some for the node",
    cluster: [
      ...[...nodes, user, late, storageClass("late")],
      object(STORAGE, "CSIDriver", "csi.example", { spec: { storageCapacity: true } }),
      {
        ...object(STORAGE, "CSIStorageCapacity", "a", { namespace: "default" }),
        storageClassName: "late",
        nodeTopology: { matchLabels: { [ZONE]: "a" } },
        capacity: "1Gi",
      },
    ],
    want: { a: [], b: because("no-capacity") },
  },
  ...(
    [
      ["PersistentVolumeClaim", []],
      ["StorageClass", [late]],
      ["PersistentVolume", [claim("data", { boundTo: "v" })]],
      ["CSIDriver", [late, storageClass("late")]],
    ] as const
  ).map(([kind, objects]) => ({
    name: `a ${kind} that could not be read is a gap, not a blocker`,
    unread: [kind],
    cluster: [...nodes, user, ...objects],
    want: { a: [], b: [] },
    gaps: [{ type: "unread", kind } as const],
  })),
]);
