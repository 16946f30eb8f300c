import { conditionOf } from "../../snapshot/kinds/fields.js";
import type { Workload } from "../../snapshot/kinds/workload.js";
import { refKey } from "../../snapshot/object-ref.js";
import { selectorOf } from "../../snapshot/selector.js";
import { type Advice, type Cause, cause } from "../cause.js";
import { type ComponentState, controllerState, readLogs, stateOfPods } from "../components.js";
import type { Inquiry } from "../inquiry.js";
import { after, type Outcome, stuck } from "../outcome.js";
import { codes, heard, titled } from "../phrases.js";
import { kubectl, shell } from "../snippets.js";
import { code, quote, series, type Text, text } from "../text.js";
import { annotatedSelector, namespaceSelector } from "./namespace-selector.js";
import { followComponent } from "./node-agent.js";
import { referenceMissing } from "./references.js";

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
        text`${amount} more ${code(resource)}, with ${used?.get(resource)} of ${limited?.get(resource)} used`,
    );
  const unset = [
    ...(/must specify (.*)/.exec(words)?.[1] ?? "").matchAll(/(?:^|[;,] ?)((?:limits\.|requests\.)?(?:cpu|memory))/g),
  ].map((match) => match[1] ?? "");
  const why =
    unset.length > 0
      ? text`requires every container to set ${codes(unset)}`
      : text`has no room${excess.length > 0 && text` for ${series(excess)}`}`;
  const fix =
    unset.length > 0
      ? text`Set them in ${titled(workload)}, or add a LimitRange with defaults.`
      : text`Raise the quota, lower the requests, or remove something that uses it.`;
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

function webhookState(inquiry: Inquiry, namespace: string, serviceName: string): ComponentState {
  const { snapshot } = inquiry;
  const service = snapshot.get("Service", serviceName, namespace);
  if (!service?.selector.size)
    return controllerState(
      inquiry,
      { title: "its pod", pattern: new RegExp(`^${serviceName.replace(/-(?:svc|service)$/, "")}(?:-|$)`) },
      ["Deployment", "StatefulSet"],
    );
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
          message: text`Bring the webhook's pod back. If it is itself refused, exempt its namespace in the webhook's configuration.`,
          command: list,
        },
      ]),
    consequence: text`the admission webhook ${code(name)} is down and pods are refused`,
  });
  if (followed) return after([symptom], followed);
  return state.is === "ready"
    ? stuck(
        symptom,
        link(text`cannot be called, though its pod is ready`, [
          { message: text`Check the webhook's certificate, and the network from the API server to it.` },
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
    message: text`${what} in ${titled(inquiry.workloadOf(controller))}, as the message says.`,
  });
  if (level)
    return stuck(
      denied(
        inquiry,
        refusal,
        text`they break the namespace's Pod Security level ${code(level)}`,
        fix(text`Set ${code("securityContext")}`),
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
  return stuck(denied(inquiry, refusal, text`the API server refuses them`, fix(text`Change the pod template`)));
}

/** Why a controller that is short of pods cannot create them. */
export function cannotCreate(inquiry: Inquiry, controller: Workload): Outcome | undefined {
  const refusal = lastRefusal(inquiry, controller);
  return (
    refusal &&
    (quota(inquiry, refusal) ??
      missingReference(inquiry, refusal) ??
      webhookDown(inquiry, refusal) ??
      selectorConflict(inquiry, refusal) ??
      otherDenial(inquiry, refusal))
  );
}
