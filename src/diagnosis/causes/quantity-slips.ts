import type { Pod } from "../../snapshot/kinds/pod.js";
import type { Container } from "../../snapshot/kinds/pod-spec.js";
import { refKey } from "../../snapshot/object-ref.js";
import { isMeasuredInBytes, parseMilli, toSchedulerUnits } from "../../snapshot/quantity.js";
import { type Cause, cause } from "../cause.js";
import type { Inquiry } from "../inquiry.js";
import { figureOf, titled } from "../phrases.js";
import { yaml } from "../snippets.js";
import { code, text } from "../text.js";
import { couldSupply } from "./autoscaler.js";

/** More than any cloud's largest machine, so no autoscaler could supply it. */
const BEYOND_ANY_MACHINE = { cpu: 480_000n, bytes: 32n * 1024n ** 4n };
const TOO_LITTLE_TO_RUN = 1024n ** 2n;

export function amountIn(container: Container, resource: string): bigint {
  return toSchedulerUnits(resource, parseMilli(container.requests[resource] ?? "0") ?? 0n);
}

export function requestYaml({ name, role }: Container, resource: string, quantity: string): string {
  return yaml({
    [role === "main" ? "containers" : "initContainers"]: [{ name, resources: { requests: { [resource]: quantity } } }],
  });
}

function mistake(inquiry: Inquiry, pod: Pod, container: Container, resource: string, meant: string): Cause {
  const workload = inquiry.workloadOf(pod);
  const written = container.requests[resource] ?? "";
  const milli = parseMilli(written) ?? 0n;
  const amount =
    resource !== "cpu" && milli < 1000n ? "less than one byte" : figureOf(resource, amountIn(container, resource));
  const isPlain = amount.replace(" ", "") === written;
  return cause("quantity-mistake", {
    message: text`container ${code(container.name)}${inquiry.isFollowing && text` of ${pod}`} asks for ${code(`${resource}: ${written}`)}${!isPlain && `, which is ${amount}`}; ${code(meant)} was probably meant.`,
    objects: [workload],
    identity: `${refKey(workload)} ${resource}`,
    namespace: pod.namespace,
    advice: [
      {
        message: text`Correct the unit in ${titled(workload)}, in the limit too if there is one.`,
        yaml: requestYaml(container, resource, meant),
      },
    ],
  });
}

/** The same figure in the unit below, where that is a size that people ask for. */
function smallerUnit(resource: string, written: string): string | undefined {
  const [, figure = "", unit = ""] = /^([\d.]+)([a-zA-Z]*)$/.exec(written) ?? [];
  if (resource === "cpu") {
    if (unit === "k") return `${Number(figure) * 1000}m`;
    // 64, 96 and 128 are sizes of real machines; people write millicores in round figures.
    return Number(figure) % 50 === 0 || Number(figure) >= 200 || unit ? `${figure}m` : undefined;
  }
  if (!isMeasuredInBytes(resource)) return undefined;
  if (unit.startsWith("T")) return `${figure}Gi`;
  return unit.startsWith("G") && Number(figure) >= 100 ? `${figure}Mi` : undefined;
}

/** A request far beyond the largest node, which would fit in the unit below. */
export function oversizedSlip(inquiry: Inquiry, pod: Pod, resource: string, largestNode: bigint): Cause | undefined {
  for (const container of pod.spec.containers) {
    const amount = amountIn(container, resource);
    const meant = amount > 4n * largestNode ? smallerUnit(resource, container.requests[resource] ?? "") : undefined;
    if (!meant || toSchedulerUnits(resource, parseMilli(meant) ?? 0n) > largestNode) continue;
    const isImpossible = amount > BEYOND_ANY_MACHINE[resource === "cpu" ? "cpu" : "bytes"];
    if (isImpossible || !couldSupply(inquiry, pod)) return mistake(inquiry, pod, container, resource, meant);
  }
  return undefined;
}

/** Memory written as `400m` or `512`. The scheduler takes it; the container then dies as it starts. */
export function undersizedSlip(inquiry: Inquiry, pod: Pod): Cause | undefined {
  for (const container of pod.spec.containers) {
    const figure = /^([\d.]+)m?$/.exec(container.requests.memory ?? "")?.[1];
    const amount = amountIn(container, "memory");
    if (figure && amount > 0n && amount < TOO_LITTLE_TO_RUN)
      return mistake(inquiry, pod, container, "memory", `${figure}Mi`);
  }
  return undefined;
}
