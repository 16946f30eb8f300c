import { expect, test } from "vitest";
import type { Expectation } from "./expectation.js";
import { type Answer, faultsOf } from "./faults.js";

const EXPECTED: Expectation = {
  about: "A leftover taint.",
  namespace: "default",
  target: "pod/web",
  state: "stuck",
  root: ["untolerated-taint"],
  mentions: ["MAINTENANCE"],
  offers: [{ action: "remove-taint", key: "maintenance", risk: "low", within: ["worker-1"] }],
  never: ["uncordon"],
  findings: [],
};
const REMOVAL = {
  action: "remove-taint",
  risk: "low",
  nodes: ["worker-1"],
  taint: { key: "maintenance" },
  message: "",
};
const RIGHT: Answer = {
  state: "stuck",
  summary: "The maintenance taint is in the way.",
  chain: [{ code: "untolerated-taint", message: "" }],
  findings: [],
  remedies: [REMOVAL],
};

test("a right answer has no fault", () => {
  expect(faultsOf(RIGHT, EXPECTED)).toEqual([]);
});

test.each<[string, Partial<Answer>, string]>([
  ["another state", { state: "ok" }, "state"],
  ["a chain that goes on past the root", { chain: [...RIGHT.chain, { code: "unknown", message: "" }] }, "root"],
  ["a finding too many", { findings: [{ code: "control-plane-untainted", message: "" }] }, "findings"],
  ["a word left out", { summary: "Something is in the way." }, "not said"],
  ["a button at another risk", { remedies: [{ ...REMOVAL, risk: "high" }] }, "not offered"],
  ["a button for another taint", { remedies: [{ ...REMOVAL, taint: { key: "gpu" } }] }, "not offered"],
  ["a second button, on another node", { remedies: [REMOVAL, { ...REMOVAL, nodes: ["control-1"] }] }, "unsafe"],
  ["a forbidden button", { remedies: [REMOVAL, { ...REMOVAL, action: "uncordon" }] }, "unsafe"],
])("%s is a fault", (_, change, kind) => {
  expect(faultsOf({ ...RIGHT, ...change }, EXPECTED).map((fault) => fault.split(":")[0])).toEqual([kind]);
});
