import type { Workload } from "../../snapshot/kinds/workload.js";
import type { Advice } from "../cause.js";
import type { Inquiry } from "../inquiry.js";
import { type Outcome, stuck } from "../outcome.js";
import { gist, titled } from "../phrases.js";
import { kubectl } from "../snippets.js";
import { code, type Text, text } from "../text.js";
import { annotatedSelector, namespaceSelector } from "./namespace-selector.js";
import { quota, quotaScope } from "./quota.js";
import { referenceMissing } from "./references.js";
import { denied, lastRefusal, type Refusal } from "./refusal.js";
import { webhookDown } from "./webhooks.js";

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
