import fc from "fast-check";
import { expect, test } from "vitest";
import { slim } from "../../src/snapshot/kinds.js";
import { container, pod } from "../support/objects.js";

const requestsOf = (spec: Record<string, unknown>, status = {}) =>
  Object.fromEntries(slim("Pod", pod("p", { spec, status })).requests);
const cpu = (amount: string) => container("main", { cpu: amount });
const resizing = (reason: string) => ({
  conditions: [{ type: "PodResizePending", status: "True", reason }],
  containerStatuses: [{ name: "main", resources: { requests: { cpu: "1" } }, allocatedResources: { cpu: "2" } }],
});

test("a pod reserves the most that its containers ever need at once, plus its overhead", () => {
  const millicores = fc.integer({ min: 1, max: 4000 });
  const inits = fc.array(fc.record({ amount: millicores, stays: fc.boolean() }), { maxLength: 5 });
  const property = fc.property(
    inits,
    fc.array(millicores, { minLength: 1 }),
    millicores,
    (starting, main, overhead) => {
      const runningAt = (step: number) =>
        starting.filter(({ stays }, index) => index === step || (stays && index < step));
      const moments = [
        ...starting.map((_, step) => runningAt(step).map(({ amount }) => amount)),
        [...runningAt(starting.length).map(({ amount }) => amount), ...main],
      ];
      const peak = Math.max(...moments.map((amounts) => amounts.reduce((sum, each) => sum + each)));
      const spec = {
        initContainers: starting.map(({ amount, stays }) => ({
          ...cpu(`${amount}m`),
          restartPolicy: stays ? "Always" : undefined,
        })),
        containers: main.map((amount) => cpu(`${amount}m`)),
        overhead: { cpu: `${overhead}m` },
      };
      expect(requestsOf(spec)).toEqual({ cpu: BigInt(peak + overhead) });
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([
  [
    "the total is rounded, not each part",
    { containers: [container("a", { memory: "400m" }), container("b", { memory: "400m" })] },
    {},
    { memory: 1n },
  ],
  [
    "a limit stands in for an absent request",
    { containers: [{ resources: { limits: { cpu: "2", memory: "5" }, requests: { cpu: "0" } } }] },
    {},
    { memory: 5n },
  ],
  [
    "a pod-level request replaces only what it names",
    { resources: { requests: { cpu: "3" } }, containers: [container("a", { cpu: "1", memory: "5" })] },
    {},
    { cpu: 3000n, memory: 5n },
  ],
  [
    "a shrinking pod still holds what it was given",
    { containers: [cpu("500m")] },
    resizing("Deferred"),
    { cpu: 2000n },
  ],
  [
    "a pod-level limit stands in only where nothing requests the resource",
    { resources: { limits: { cpu: "3", memory: "9" } }, containers: [cpu("1")] },
    {},
    { cpu: 1000n, memory: 9n },
  ],
  [
    "a pod whose own request shrinks still holds what it was given",
    { resources: { requests: { cpu: "1" } }, containers: [container("a", { memory: "5" })] },
    { resources: { requests: { cpu: "2", memory: "9" } }, allocatedResources: { cpu: "3" } },
    { cpu: 3000n, memory: 5n },
  ],
  ["a deferred resize holds what it asks for", { containers: [cpu("9")] }, resizing("Deferred"), { cpu: 9000n }],
  ["an infeasible one does not", { containers: [cpu("9")] }, resizing("Infeasible"), { cpu: 2000n }],
])("%s", (_, spec, status, want) => {
  expect(requestsOf(spec, status)).toEqual(want);
});
