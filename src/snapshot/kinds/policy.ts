import { z } from "zod";
import { annotations, count, labels, list, quantities, section, stringMap, toLabels, word } from "./fields.js";
import { metadata, withMetadata } from "./metadata.js";

export const namespace = z
  .object({ metadata: metadata.extend({ annotations }) })
  .transform(({ metadata: raw }) => withMetadata("Namespace", raw, { annotations: raw.annotations }));
export type Namespace = Readonly<z.output<typeof namespace>>;

export const resourceQuota = z
  .object({ metadata, status: section({ hard: quantities, used: quantities }) })
  .transform(({ metadata: raw, status }) =>
    withMetadata("ResourceQuota", raw, {
      hard: status.hard ?? {},
      used: status.used ?? {},
    }),
  );

export const limitRange = z
  .object({ metadata, spec: section({ limits: list(z.object({ type: word, defaultRequest: quantities })) }) })
  .transform(({ metadata: raw, spec }) =>
    withMetadata("LimitRange", raw, {
      defaultRequests: spec.limits.find(({ type }) => type === "Container")?.defaultRequest ?? {},
    }),
  );

export const priorityClass = z
  .object({ metadata, value: count })
  .transform((raw) => withMetadata("PriorityClass", raw.metadata, { value: raw.value }));

export const runtimeClass = z
  .object({ metadata, scheduling: section({ nodeSelector: labels }) })
  .transform((raw) => withMetadata("RuntimeClass", raw.metadata, { nodeSelector: raw.scheduling.nodeSelector }));

/** Read only to find the pods behind an admission webhook. */
export const service = z
  .object({ metadata, spec: section({ selector: stringMap }) })
  .transform((raw) => withMetadata("Service", raw.metadata, { selector: toLabels(raw.spec.selector) }));
