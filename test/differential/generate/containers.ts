import { container } from "../../support/objects.js";
import type { Dice } from "./dice.js";
import { GPU } from "./nodes.js";

/** Amounts that often sum to just what a node has, or to a hair more. */
const LARGE = {
  cpu: ["0", "500m", "1", "1.5", "2", "2001m", "0.9999", "3"],
  memory: ["1Gi", "2G", "2e9", "2147483648", "4294967295500m", "0.5Gi", "4Gi", "400m"],
};
const SMALL = { cpu: ["0", "250m", "500m"], memory: ["0", "512Mi", "1G"] };

function resources(dice: Dice, amounts: typeof SMALL) {
  const cpuAndMemory = {
    cpu: dice.maybe(70, () => dice.pick(...amounts.cpu)),
    memory: dice.maybe(60, () => dice.pick(...amounts.memory)),
  };
  const limits = { [GPU]: dice.maybe(10, () => dice.pick("0", "1", "2")) };
  if (dice.chance(5)) return { limits: { ...limits, "hugepages-2Mi": dice.pick("4Mi", "8Mi"), memory: "64Mi" } };
  if (dice.chance(15)) return { limits: { ...limits, ...cpuAndMemory } };
  return { requests: { ...cpuAndMemory, "ephemeral-storage": dice.maybe(10, () => dice.pick("5Gi", "5G")) }, limits };
}

/** Containers, sidecars, init containers, overhead and pod-level requests. */
export function sizedContainers(dice: Dice, size: "large" | "small") {
  const hasPodLevel = dice.chance(12);
  const amounts = size === "large" && !hasPodLevel ? LARGE : SMALL;
  const sized = (name: string, more = {}) =>
    container(name, undefined, { resources: resources(dice, amounts), ...more });
  const initContainer = (index: number) => sized(`init-${index}`, { restartPolicy: dice.pick("Always", undefined) });
  return {
    containers: dice.several(1, 2, (index) => sized(`main-${index}`)),
    initContainers: dice.maybe(35, () => dice.several(1, hasPodLevel ? 1 : 3, initContainer)),
    overhead: dice.maybe(15, () => ({ cpu: dice.pick("1m", "500m"), memory: dice.pick("1", "512Mi") })),
    resources: hasPodLevel ? { requests: dice.pick<object>({ cpu: "2" }, { cpu: "1500m", memory: "3G" }) } : undefined,
  };
}

/** Adds a container with a host port, in any of the three roles. */
export function withHostPort(dice: Dice, spec) {
  const port = dice.pick(80, 80, 443);
  const hostNetwork = dice.chance(20);
  const ports = [
    {
      containerPort: port,
      hostPort: hostNetwork ? undefined : dice.pick(port, port, port, 0),
      protocol: dice.pick("TCP", "UDP", undefined, undefined),
      hostIP: dice.maybe(50, () => dice.pick("0.0.0.0", "10.0.0.1", "10.0.0.2", "::")),
    },
  ];
  const role = dice.pick("main", "main", "sidecar", "init");
  const field = role === "main" ? "containers" : "initContainers";
  const listener = container("listener", undefined, {
    ports,
    restartPolicy: role === "sidecar" ? "Always" : undefined,
  });
  return { ...spec, hostNetwork, [field]: [...(spec[field] ?? []), listener] };
}

/** A pod in the middle of an in-place resize: what it has differs from what its spec asks for. */
export function resizingStatus(dice: Dice, spec) {
  const amounts = () => ({ cpu: dice.pick("100m", "1", "2"), memory: dice.pick("128Mi", "2Gi") });
  const statusOf = ({ name, image }) => ({
    name,
    image,
    imageID: "",
    ready: true,
    restartCount: 0,
    resources: dice.maybe(85, () => ({ requests: amounts() })),
    allocatedResources: dice.maybe(70, amounts),
  });
  const pending = () => [{ type: "PodResizePending", status: "True", reason: dice.pick("Infeasible", "Deferred") }];
  return {
    phase: "Running",
    conditions: dice.maybe(60, pending),
    containerStatuses: spec.containers.map(statusOf),
    initContainerStatuses: spec.initContainers?.map(statusOf),
  };
}
