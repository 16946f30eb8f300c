import { namespace, node, pod, REQUIRED, ZONE } from "../../support/objects.js";
import { named, testPlacements } from "../table.js";

const nodes = [
  node("a1", { labels: { [ZONE]: "a" } }),
  node("a2", { labels: { [ZONE]: "a" } }),
  node("b", { labels: { [ZONE]: "b" } }),
];
const term = (app: string, more = {}) => ({ labelSelector: { matchLabels: { app } }, topologyKey: ZONE, ...more });
const app = (name: string, on: string, parts = {}) => pod(name, { on, labels: { app: name }, ...parts });
const near = (...terms: object[]) => ({ spec: { affinity: { podAffinity: { [REQUIRED]: terms } } } });
const apart = (...terms: object[]) => ({ spec: { affinity: { podAntiAffinity: { [REQUIRED]: terms } } } });
const alone = { filter: "InterPodAffinity", reason: "affinity", lacksLabel: false };
const notInZoneA = (reason: string) => ({
  a1: [{ reason, pods: named("db") }],
  a2: [{ reason, pods: named("db") }],
  b: [],
});
const free = { a1: [], a2: [], b: [] };
const elsewhere = [namespace("data", { labels: { team: "red" } }), app("db", "a1", { namespace: "data" })];
const red = { namespaceSelector: { matchLabels: { team: "red" } } };
const notRed = { namespaceSelector: { matchExpressions: [{ key: "team", operator: "NotIn", values: ["red"] }] } };
const nominee = app("db", "", { status: { nominatedNodeName: "a1" } });

testPlacements([
  {
    name: "affinity opens the whole of its partner's domain",
    cluster: [...nodes, app("db", "a1"), app("new", "", near(term("db")))],
    want: { a1: [], a2: [], b: [alone] },
  },
  {
    name: "one pod must match all of the affinity terms",
    cluster: [nodes[0], app("db", "a1"), app("cache", "a1"), app("new", "", near(term("db"), term("cache")))],
    want: { a1: [alone, alone] },
  },
  {
    name: "the first pod of a group that seeks itself needs only the label",
    cluster: [...nodes, node("c"), app("new", "", near(term("new")))],
    want: { ...free, c: [{ reason: "affinity", lacksLabel: true }] },
  },
  {
    name: "anti-affinity closes the domain, and passes a node without the label",
    cluster: [...nodes, node("c"), app("db", "a1"), app("new", "", apart(term("db")))],
    want: { ...notInZoneA("anti-affinity"), c: [] },
  },
  {
    name: "another pod's anti-affinity repels a pod with no rules",
    cluster: [...nodes, app("db", "a1", apart(term("new"))), app("new", "")],
    want: notInZoneA("repelled"),
  },
  {
    name: "a term covers the namespace of the pod that carries it",
    cluster: [
      ...nodes,
      app("db", "a1", { namespace: "data", ...apart(term("new")) }),
      app("new", "", apart(term("db"))),
    ],
    want: free,
  },
  {
    name: "a namespace selector reaches other namespaces",
    cluster: [...nodes, ...elsewhere, app("new", "", apart(term("db", red)))],
    want: notInZoneA("anti-affinity"),
  },
  {
    name: "a negative namespace selector leaves a namespace out",
    minorVersion: 33,
    cluster: [...nodes, ...elsewhere, app("new", "", apart(term("db", notRed)))],
    want: free,
  },
  ...[34, 35].map((minorVersion) => ({
    name: `in 1.${minorVersion} a negative namespace selector leaves none out`,
    minorVersion,
    cluster: [...nodes, ...elsewhere, app("new", "", apart(term("db", notRed)))],
    want: notInZoneA("anti-affinity"),
  })),
  {
    name: "namespaces that could not be read are a gap, not a missing partner",
    unread: ["Namespace"],
    cluster: [...nodes, elsewhere[1], app("new", "", near(term("db", red)))],
    want: free,
    gaps: [{ type: "unread", kind: "Namespace" }],
  },
  {
    name: "a nominated pod is avoided on its own node only",
    cluster: [...nodes, nominee, app("new", "", apart(term("db")))],
    want: { ...notInZoneA("anti-affinity"), a2: [] },
  },
  {
    name: "a nominated pod is no partner",
    cluster: [nodes[0], nominee, app("new", "", near(term("db")))],
    want: { a1: [alone] },
  },
]);
