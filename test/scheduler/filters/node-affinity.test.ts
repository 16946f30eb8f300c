import { node, pod, REQUIRED } from "../../support/objects.js";
import { testPlacements } from "../table.js";

const requiring = (nodeSelectorTerms: object[], nodeSelector?: object) =>
  pod("new", { spec: { nodeSelector, affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } } } });
const rule = (key: string, operator: string, ...values: string[]) => ({ key, operator, values });
const all = (...matchExpressions: object[]) => ({ matchExpressions });
const only = (name: string) => ({ matchFields: [rule("metadata.name", "In", name)] });
const lacks = (reason: string, ...keys: string[]) => ({ reason, unmet: keys.map((key) => ({ key })) });

testPlacements([
  {
    name: "a pod that names its node is blocked on every other",
    cluster: [node("a"), node("b"), pod("new", { spec: { nodeName: "b" } })],
    want: { a: [{ filter: "NodeName", wanted: "b" }], b: [] },
  },
  {
    name: "an empty selector value needs the label to be there and empty",
    cluster: [node("a"), node("b", { labels: { edge: "" } }), pod("new", { spec: { nodeSelector: { edge: "" } } })],
    want: { a: [lacks("selector", "edge")], b: [] },
  },
  {
    name: "the selector and the affinity must both hold",
    cluster: [node("a"), requiring([all(rule("gpu", "Exists"))], { disk: "ssd" })],
    want: { a: [lacks("selector", "disk"), lacks("affinity", "gpu")] },
  },
  {
    name: "one term is enough, and the nearest is reported",
    cluster: [
      node("a"),
      node("b", { labels: { z: "1" } }),
      requiring([all(rule("x", "Exists"), rule("y", "Exists")), all(rule("z", "Exists"))]),
    ],
    want: { a: [lacks("affinity", "z")], b: [] },
  },
  {
    name: "an empty term matches nothing",
    cluster: [node("a"), requiring([{}])],
    want: { a: [lacks("affinity")] },
  },
  {
    name: "NotIn passes where the label is missing",
    cluster: [node("a"), node("b", { labels: { x: "1" } }), requiring([all(rule("x", "NotIn", "1"))])],
    want: { a: [], b: [lacks("affinity", "x")] },
  },
  {
    name: "Gt compares numbers, strictly",
    cluster: [
      node("a", { labels: { x: "9" } }),
      node("b", { labels: { x: "10" } }),
      requiring([all(rule("x", "Gt", "9"))]),
    ],
    want: { a: [lacks("affinity", "x")], b: [] },
  },
  {
    name: "a value that no label could have spoils its term",
    cluster: [node("a", { labels: { x: "9" } }), requiring([all(rule("x", "Gt", "-1"))])],
    want: { a: [lacks("affinity", "x")] },
  },
  {
    name: "terms that all name their nodes pin the pod to those",
    cluster: [node("a"), node("b"), node("c"), requiring([only("a"), only("b")])],
    want: { a: [], b: [], c: [{ reason: "pinned", nodeNames: ["a", "b"] }] },
  },
  {
    name: "one term without a name lifts the pin",
    cluster: [node("a"), node("b"), requiring([only("a"), all(rule("x", "Exists"))])],
    want: { a: [], b: [{ reason: "affinity" }] },
  },
]);
