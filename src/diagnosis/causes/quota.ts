import { refKey } from "../../snapshot/object-ref.js";
import { cause } from "../cause.js";
import type { Inquiry } from "../inquiry.js";
import { type Outcome, stuck } from "../outcome.js";
import { codes, titled } from "../phrases.js";
import { kubectl, yaml } from "../snippets.js";
import { code, series, text } from "../text.js";
import type { Refusal } from "./refusal.js";

function amountsIn(list: string | undefined): Map<string, string> {
  return new Map((list ?? "").split(",").map((pair) => [pair.split("=")[0] ?? "", pair.split("=")[1] ?? ""]));
}

export function quota(inquiry: Inquiry, { controller, words, evidence }: Refusal): Outcome | undefined {
  const name = /(?:exceeded|failed|status unknown for) quota: ([\w.-]+)/.exec(words)?.[1];
  if (!name) return undefined;
  const [ref, workload] = [
    { kind: "ResourceQuota", namespace: controller.namespace, name },
    inquiry.workloadOf(controller),
  ];
  const [requested, used, limited] = ["requested", "used", "limited"].map((part) =>
    amountsIn(new RegExp(`${part}: (\\S+?),?(?: |$)`).exec(words)?.[1]),
  );
  const excess = [...(requested ?? [])]
    .filter(([resource]) => resource)
    .map(
      ([resource, amount]) =>
        text`${code(`${resource}=${amount}`)} more (${used?.get(resource)} of ${limited?.get(resource)} used)`,
    );
  const unset = [
    ...(/must specify (.*)/.exec(words)?.[1] ?? "").matchAll(/(?:^|[;,] ?)((?:limits\.|requests\.)?(?:cpu|memory))/g),
  ].map((match) => match[1] ?? "");
  const why =
    unset.length > 0
      ? text`requires every container to set ${codes(unset)}`
      : text`has no room${excess.length > 0 && text` for ${series(excess)}`}`;
  const isInUse = [...(used?.values() ?? [])].some((amount) => amount !== "0");
  const fix =
    unset.length > 0
      ? text`Set ${codes(unset)} in ${titled(workload)}, or add a LimitRange with defaults.`
      : text`Raise the quota ${code(name)}, or lower the requests${isInUse ? ", or remove something that uses the quota" : ": one pod is over the whole quota"}.`;
  return stuck(
    cause("quota", {
      message: text`${titled(workload)} cannot create its pods: the quota ${code(name)} ${why}.`,
      evidence,
      objects: [ref, workload],
      identity: refKey(ref),
      namespace: controller.namespace,
      advice: [{ message: fix, command: kubectl("describe", ref) }],
    }),
  );
}

/** A cluster may keep a priority class for namespaces whose quota covers it, as GKE does the system ones. */
export function quotaScope(inquiry: Inquiry, { controller, words, evidence }: Refusal): Outcome | undefined {
  if (!words.includes("insufficient quota to")) return undefined;
  const [workload, { priorityClassName }] = [inquiry.workloadOf(controller), controller.template.spec];
  const isPriority = priorityClassName !== undefined && words.includes("PriorityClass");
  const scope = { scopeName: "PriorityClass", operator: "In", values: [priorityClassName] };
  return stuck(
    cause("quota", {
      message: text`${titled(workload)} cannot create its pods: ${isPriority ? text`the priority class ${code(priorityClassName)}` : "what they use"} needs a quota that covers it, and the namespace has none.`,
      evidence,
      objects: [workload],
      identity: `${controller.namespace} scope`,
      namespace: controller.namespace,
      advice: [
        {
          message: text`Add a ResourceQuota with that scope to the namespace${isPriority && ", or use another priority class"}.`,
          yaml: isPriority ? yaml({ spec: { scopeSelector: { matchExpressions: [scope] } } }) : undefined,
        },
      ],
    }),
  );
}
