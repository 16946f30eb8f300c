import { conditionOf } from "../../snapshot/kinds/fields.js";
import type { Workload } from "../../snapshot/kinds/workload.js";
import { compareRefs, refKey } from "../../snapshot/object-ref.js";
import { podsOf } from "../../snapshot/ownership.js";
import { selectorOf } from "../../snapshot/selector.js";
import { type Advice, type Cause, cause } from "../cause.js";
import { type ComponentState, readLogs, stateOfPods } from "../components.js";
import type { Inquiry } from "../inquiry.js";
import { after, type Outcome, stuck } from "../outcome.js";
import { codes, gist, heard, titled } from "../phrases.js";
import { kubectl, shell, yaml } from "../snippets.js";
import { code, quote, series, type Text, text } from "../text.js";
import { annotatedSelector, namespaceSelector } from "./namespace-selector.js";
import { followComponent } from "./node-agent.js";
import { referenceMissing } from "./references.js";
import { isInCycle } from "./taints.js";

interface Refusal {
  readonly controller: Workload;
  readonly words: string;
  readonly evidence: Text;
}

/** The API server's last refusal of a controller's pod, unless a pod has been made since. */
function lastRefusal(inquiry: Inquiry, controller: Workload): Refusal | undefined {
  const events = inquiry.snapshot.eventsAbout(controller);
  const failure = events.find(({ reason }) => reason === "FailedCreate");
  const condition = conditionOf(controller, "ReplicaFailure");
  const isOver =
    failure &&
    !condition &&
    events.some(({ reason, lastSeen }) => reason === "SuccessfulCreate" && lastSeen > failure.lastSeen);
  if (failure && !isOver) return { controller, words: failure.message, evidence: heard(inquiry.now, failure) };
  return condition?.status === "True"
    ? { controller, words: condition.message, evidence: [quote(condition.message)] }
    : undefined;
}

function denied(
  inquiry: Inquiry,
  { controller, evidence }: Refusal,
  why: Text,
  advice?: Advice,
  identity?: string,
): Cause {
  const workload = inquiry.workloadOf(controller);
  return cause("admission-denied", {
    message: text`${titled(workload)} cannot create its pods: ${why}.`,
    evidence,
    objects: [workload],
    identity: identity ?? refKey(workload),
    namespace: controller.namespace,
    advice: [advice],
  });
}

function amountsIn(list: string | undefined): Map<string, string> {
  return new Map((list ?? "").split(",").map((pair) => [pair.split("=")[0] ?? "", pair.split("=")[1] ?? ""]));
}

function quota(inquiry: Inquiry, { controller, words, evidence }: Refusal): Outcome | undefined {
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
function quotaScope(inquiry: Inquiry, { controller, words, evidence }: Refusal): Outcome | undefined {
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

function missingReference(inquiry: Inquiry, { controller, words, evidence }: Refusal): Outcome | undefined {
  const patterns = {
    ServiceAccount: /serviceaccount "([^"]+)" not found/,
    PriorityClass: /no PriorityClass with name (\S+) was found/,
    RuntimeClass: /RuntimeClass "([^"]+)" not found/,
  };
  for (const [kind, pattern] of Object.entries(patterns)) {
    const name = pattern.exec(words)?.[1];
    if (name)
      return stuck(
        referenceMissing(
          inquiry,
          controller,
          { kind, namespace: kind === "ServiceAccount" ? controller.namespace : undefined, name },
          { evidence },
        ),
      );
  }
  return undefined;
}

const wordsOf = (name: string): string[] => name.split("-").filter((word) => word !== "svc" && word !== "service");

/** Without the Service, the webhook is the workload in its namespace whose name is most like it. */
function likelyBackend({ snapshot }: Inquiry, namespace: string, serviceName: string): Workload | undefined {
  const candidates = [...snapshot.all("Deployment"), ...snapshot.all("StatefulSet"), ...snapshot.all("DaemonSet")]
    .filter((each) => each.namespace === namespace)
    .sort(compareRefs);
  const isShared = namespace === "default" || namespace === "kube-system";
  const likeness = ({ name }: Workload): number => {
    const shared = wordsOf(name).filter((word) => wordsOf(serviceName).includes(word));
    const isKin = shared.length > 0 && (!isShared || wordsOf(name)[0] === wordsOf(serviceName)[0]);
    if (!isKin) return Number(!isShared && candidates.length === 1);
    const isExact = wordsOf(name).join() === wordsOf(serviceName).join();
    return (
      4 * shared.length +
      2 * Number(isExact || /webhook|admission|injector/.test(name)) +
      Number(isExact || /controller/.test(name))
    );
  };
  return candidates.filter((each) => likeness(each) > 0).sort((a, b) => likeness(b) - likeness(a))[0];
}

function webhookState(inquiry: Inquiry, namespace: string, serviceName: string): ComponentState {
  const { snapshot } = inquiry;
  const service = snapshot.get("Service", serviceName, namespace);
  if (!service?.selector.size) {
    const backend = likelyBackend(inquiry, namespace, serviceName);
    return stateOfPods(inquiry, backend ? podsOf(snapshot, backend) : [], backend ? [backend] : []);
  }
  const serves = (workload: Workload): boolean =>
    workload.namespace === namespace &&
    [...service.selector].every(([key, value]) => workload.template.labels.get(key) === value);
  return stateOfPods(
    inquiry,
    [...snapshot.pods.matching(namespace, selectorOf(service.selector))],
    [...snapshot.all("Deployment"), ...snapshot.all("StatefulSet")].filter(serves),
  );
}

function webhookDown(inquiry: Inquiry, refusal: Refusal): Outcome | undefined {
  const name = /failed (?:calling|to call) webhook "([^"]+)"/.exec(refusal.words)?.[1];
  if (!name) return undefined;
  const [, service, namespace] = /https:\/\/([\w-]+)\.([\w-]+)\.svc/.exec(refusal.words) ?? [];
  const list = shell("kubectl", "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations");
  const why = text`the API server cannot call the admission webhook ${code(name)}`;
  if (!service || !namespace)
    return stuck(
      denied(
        inquiry,
        refusal,
        why,
        { message: text`Bring the webhook back, or remove its configuration.`, command: list },
        name,
      ),
    );
  // The API server's words name the webhook's namespace, so they go in a link of that namespace.
  const symptom = { ...denied(inquiry, refusal, why), evidence: undefined };
  const link = (clause: Text, advice: readonly Advice[] = []): Cause =>
    cause("admission-denied", {
      message: text`the admission webhook ${code(name)} ${clause}.`,
      evidence: text`The API server says: ${quote(refusal.words.slice(refusal.words.search(/failed (?:calling|to call) webhook/)))}`,
      objects: [{ kind: "Service", namespace, name: service }],
      identity: name,
      namespace,
      advice,
    });
  const state = webhookState(inquiry, namespace, service);
  const followed = followComponent(inquiry, {
    state,
    link: (clause) =>
      link(clause, [
        {
          message: text`Bring the webhook's pod back. If it is no longer wanted, remove its configuration.`,
          command: list,
        },
      ]),
    consequence: text`the admission webhook ${code(name)} is down and pods are refused`,
    wayOut:
      state.is !== "down" || !isInCycle(inquiry, refusal.controller, state.outcome)
        ? undefined
        : {
            message: text`Exempt the namespace ${code(refusal.controller.namespace)} in the webhook's configuration, or set its ${code("failurePolicy")} to ${code("Ignore")} until its pod runs.`,
            namespace: refusal.controller.namespace,
            command: list,
          },
  });
  if (followed) return after([symptom], followed);
  return state.is === "ready"
    ? stuck(
        symptom,
        link(text`cannot be called, though its pod is ready`, [
          { message: text`Check the webhook's Service and certificate, and the network from the API server to it.` },
          readLogs(state.pod),
        ]),
      )
    : stuck(
        symptom,
        link(
          state.is === "absent" || /no endpoints available|service "[^"]+" not found/.test(refusal.words)
            ? text`has no pods, so every pod that it covers is refused`
            : text`does not answer`,
          [
            {
              message: text`Bring the webhook back or, if it was uninstalled, remove its leftover configuration.`,
              command: list,
            },
          ],
        ),
      );
}

function selectorConflict(inquiry: Inquiry, refusal: Refusal): Outcome | undefined {
  if (!/conflicts with its (?:namespace|project) node label selector/.test(refusal.words)) return undefined;
  const added = annotatedSelector(inquiry, refusal.controller.namespace) ?? { labels: new Map() };
  return stuck(
    denied(inquiry, refusal, text`its node selector conflicts with its namespace's`),
    namespaceSelector(inquiry, inquiry.workloadOf(refusal.controller), added, []),
  );
}

function otherDenial(inquiry: Inquiry, refusal: Refusal): Outcome {
  const { words, controller } = refusal;
  const level = /violates PodSecurity "([^"]+)"/.exec(words)?.[1];
  const policy = /admission webhook "([^"]+)" denied|ValidatingAdmissionPolicy '([^']+)'/
    .exec(words)
    ?.slice(1)
    .find(Boolean);
  const fix = (what: Text): Advice => ({
    message: text`${what} in ${titled(inquiry.workloadOf(controller))}, as the API server's refusal asks.`,
  });
  if (level)
    return stuck(
      denied(
        inquiry,
        refusal,
        text`they break the namespace's Pod Security level ${code(level)}`,
        /host namespaces|hostPath volumes|hostPort|privileged \(/.test(words)
          ? {
              message: text`The pods reach into the node, which no ${code("securityContext")} makes acceptable. Drop that access or, for a node agent that needs it, let its namespace run privileged pods.`,
              command: kubectl(
                "label",
                { kind: "Namespace", name: controller.namespace },
                "pod-security.kubernetes.io/enforce=privileged",
                "--overwrite",
              ),
              risk: "high",
            }
          : fix(text`Set ${code("securityContext")}`),
      ),
    );
  if (words.includes("unable to validate against any security context constraint"))
    return stuck(
      denied(
        inquiry,
        refusal,
        text`no security context constraint (SCC) that its service account may use allows them`,
        {
          message: text`Drop the user id or the privileges that the pods ask for, or grant their service account an SCC that allows them.`,
        },
      ),
    );
  if (policy)
    return stuck(
      denied(
        inquiry,
        refusal,
        text`the admission rule ${code(policy)} denies them`,
        fix(text`Change the pod template`),
      ),
    );
  if (/(?:maximum|minimum) \S+ usage per|limit to request ratio/.test(words))
    return stuck(
      denied(
        inquiry,
        refusal,
        text`their resources are outside the namespace's LimitRange`,
        fix(text`Change the requests and limits`),
      ),
    );
  return stuck(
    denied(inquiry, refusal, text`the API server refuses them with ${gist(words)}`, fix(text`Change the pod template`)),
  );
}

/** Why a controller that is short of pods cannot create them. */
export function cannotCreate(inquiry: Inquiry, controller: Workload): Outcome | undefined {
  const refusal = lastRefusal(inquiry, controller);
  return (
    refusal &&
    (quota(inquiry, refusal) ??
      quotaScope(inquiry, refusal) ??
      missingReference(inquiry, refusal) ??
      webhookDown(inquiry, refusal) ??
      selectorConflict(inquiry, refusal) ??
      otherDenial(inquiry, refusal))
  );
}
