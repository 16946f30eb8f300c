import { node, pod } from "../../support/objects.js";
import { testPlacements } from "../table.js";

const tolerating = (...tolerations: object[]) => pod("new", { spec: { tolerations } });
const tainted = (key: string) => ({ filter: "TaintToleration", taint: { key } });

testPlacements([
  {
    name: "every untolerated taint blocks, not only the first",
    cluster: [node("a", { taints: ["x=1:NoSchedule", "y:NoExecute", "z:PreferNoSchedule"] }), pod("new")],
    want: { a: [tainted("x"), tainted("y")] },
  },
  {
    name: "tolerating NoExecute does not tolerate NoSchedule",
    cluster: [
      node("a", { taints: ["x:NoSchedule"] }),
      node("b", { taints: ["x:NoExecute"] }),
      tolerating({ key: "x", operator: "Exists", effect: "NoExecute" }),
    ],
    want: { a: [tainted("x")], b: [] },
  },
  {
    name: "a toleration with no operator and no value matches only a taint with no value",
    cluster: [
      node("a", { taints: ["x=1:NoSchedule"] }),
      node("b", { taints: ["x:NoSchedule"] }),
      tolerating({ key: "x" }),
    ],
    want: { a: [tainted("x")], b: [] },
  },
  {
    name: "a cordon blocks before any taint does",
    cluster: [node("a", { taints: ["x:NoSchedule"], spec: { unschedulable: true } }), pod("new")],
    want: { a: [{ filter: "NodeUnschedulable" }, tainted("x")] },
  },
  {
    name: "tolerating the cordon's taint passes a cordon even where that taint is absent",
    cluster: [
      node("a", { spec: { unschedulable: true } }),
      tolerating({ key: "node.kubernetes.io/unschedulable", operator: "Exists" }),
    ],
    want: { a: [] },
  },
  {
    name: "no filter reads a node's conditions",
    cluster: [node("a", { status: { conditions: [{ type: "Ready", status: "False" }] } }), pod("new")],
    want: { a: [] },
  },
]);
