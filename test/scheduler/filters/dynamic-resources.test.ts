import { node, object, pod } from "../../support/objects.js";
import { testPlacements } from "../table.js";

const DEVICES = "resource.k8s.io/v1";
const user = pod("new", { spec: { resourceClaims: [{ name: "gpu", resourceClaimName: "mine" }] } });
const fromTemplate = (status?: object[]) =>
  pod("new", {
    spec: { resourceClaims: [{ name: "gpu", resourceClaimTemplateName: "gpus" }] },
    status: { resourceClaimStatuses: status },
  });
const deviceClaim = (allocation?: object, reservedFor?: object[]) =>
  object(DEVICES, "ResourceClaim", "mine", {
    namespace: "default",
    spec: { devices: { requests: [{ exactly: { deviceClassName: "gpu" } }] } },
    status: { allocation, reservedFor },
  });
const onA = {
  nodeSelector: { nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: ["a"] }] }] },
};

testPlacements([
  {
    name: "a missing claim blocks",
    cluster: [node("a"), user],
    want: { a: [{ filter: "DynamicResources", reason: "claim-missing", claimName: "mine" }] },
  },
  {
    name: "claims that could not be read are a gap",
    unread: ["ResourceClaim"],
    cluster: [node("a"), user],
    want: { a: [] },
    gaps: [{ type: "unread", kind: "ResourceClaim" }],
  },
  {
    name: "a template whose claim was never made blocks",
    cluster: [node("a"), fromTemplate()],
    want: { a: [{ reason: "claim-not-created", templateName: "gpus" }] },
  },
  {
    name: "a status without a claim's name needs no claim",
    cluster: [node("a"), fromTemplate([{ name: "gpu" }])],
    want: { a: [] },
  },
  {
    name: "an allocated claim keeps the pod with its devices",
    cluster: [node("a"), node("b"), deviceClaim(onA), fromTemplate([{ name: "gpu", resourceClaimName: "mine" }])],
    want: { a: [], b: [{ reason: "allocated-elsewhere" }] },
  },
  {
    name: "a claim that has all the consumers it may have is a gap",
    cluster: [node("a"), deviceClaim(onA, Array(256).fill({ uid: "other" })), user],
    want: { a: [] },
    gaps: [{ type: "device-allocation", claimName: "mine" }],
  },
  {
    name: "a missing device class blocks",
    cluster: [node("a"), deviceClaim(), user],
    want: { a: [{ reason: "class-missing", className: "gpu" }] },
  },
  {
    name: "a claim that is yet to be allocated is a gap",
    cluster: [node("a"), deviceClaim(), object(DEVICES, "DeviceClass", "gpu"), user],
    want: { a: [] },
    gaps: [{ type: "device-allocation", claimName: "mine" }],
  },
]);
