import { minutesAgo, node, pod, ZONE } from "../../support/objects.js";
import { testPlacements } from "../table.js";

const labels = { app: "web" };
const inZone = (name: string, parts = {}) => node(name, { labels: { [ZONE]: name }, ...parts });
const web = (name: string, on: string, parts = {}) => pod(name, { on, labels, ...parts });
const spreading = (constraint = {}, spec = {}, ownLabels: Record<string, string> = labels) => {
  const base = {
    topologyKey: ZONE,
    maxSkew: 1,
    whenUnsatisfiable: "DoNotSchedule",
    labelSelector: { matchLabels: labels },
  };
  return pod("new", { labels: ownLabels, spec: { topologySpreadConstraints: [{ ...base, ...constraint }], ...spec } });
};
const skew = (count: number, minimum: number) => [{ filter: "PodTopologySpread", reason: "skew", count, minimum }];
const lopsided = [inZone("a"), inZone("b"), web("one", "a")];
const withTaintedZone = [inZone("a"), inZone("b", { taints: ["x:NoSchedule"] }), web("one", "a")];
const tainted = [{ filter: "TaintToleration" }];
const unselected = [{ filter: "NodeAffinity" }];

testPlacements([
  {
    name: "the fuller domain is blocked, and so is a node without the label",
    cluster: [...lopsided, node("c"), spreading()],
    want: { a: skew(1, 0), b: [], c: [{ reason: "missing-label" }] },
  },
  {
    name: "ScheduleAnyway never blocks",
    cluster: [...lopsided, spreading({ whenUnsatisfiable: "ScheduleAnyway" })],
    want: { a: [], b: [] },
  },
  {
    name: "a pod that its own selector misses adds no skew",
    cluster: [...lopsided, spreading({}, {}, {})],
    want: { a: [], b: [] },
  },
  {
    name: "an empty selector counts no pods",
    cluster: [...lopsided, spreading({ labelSelector: {} })],
    want: { a: [], b: [] },
  },
  {
    name: "terminating pods and other namespaces' pods are not counted",
    cluster: [
      ...[inZone("a"), inZone("b"), spreading()],
      web("leaving", "a", { metadata: { deletionTimestamp: minutesAgo(1) } }),
      web("foreign", "a", { namespace: "other" }),
    ],
    want: { a: [], b: [] },
  },
  {
    name: "matchLabelKeys counts only the pod's own revision",
    cluster: [...lopsided, spreading({ matchLabelKeys: ["hash", "absent"] }, {}, { ...labels, hash: "2" })],
    want: { a: [], b: [] },
  },
  {
    name: "below minDomains the minimum is zero",
    cluster: [...lopsided, web("two", "b"), spreading({ minDomains: 3 })],
    want: { a: skew(1, 0), b: skew(1, 0) },
  },
  {
    name: "a tainted domain holds the minimum down",
    cluster: [...withTaintedZone, spreading()],
    want: { a: skew(1, 0), b: tainted },
  },
  {
    name: "honouring taints leaves a tainted domain out",
    cluster: [...withTaintedZone, spreading({ nodeTaintsPolicy: "Honor" })],
    want: { a: [], b: tainted },
  },
  {
    name: "a domain outside the node selector is left out",
    cluster: [...lopsided, spreading({}, { nodeSelector: { [ZONE]: "a" } })],
    want: { a: [], b: unselected },
  },
  {
    name: "ignoring affinity counts a domain outside the node selector",
    cluster: [...lopsided, spreading({ nodeAffinityPolicy: "Ignore" }, { nodeSelector: { [ZONE]: "a" } })],
    want: { a: skew(1, 0), b: unselected },
  },
  {
    name: "a pod nominated to the emptiest domain raises the minimum for that node alone",
    cluster: [...lopsided, web("nominee", "", { status: { nominatedNodeName: "b" } }), spreading()],
    want: { a: skew(1, 0), b: [] },
  },
]);
