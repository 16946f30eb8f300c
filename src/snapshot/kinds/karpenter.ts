import { z } from "zod";
import { conditions, labels, list, quantities, section, strings, toResources, word } from "./fields.js";
import { metadata, withMetadata } from "./metadata.js";
import { taints } from "./node.js";

export const nodePool = z
  .object({
    metadata,
    spec: section({
      limits: quantities,
      template: section({
        metadata: section({ labels }),
        spec: section({
          taints,
          startupTaints: taints,
          requirements: list(z.object({ key: z.string(), operator: z.string(), values: strings })),
        }),
      }),
    }),
    status: section({ resources: quantities, conditions }),
  })
  .transform(({ metadata: raw, spec, status }) =>
    withMetadata("NodePool", raw, {
      nodeLabels: spec.template.metadata.labels,
      ...spec.template.spec,
      limits: toResources(spec.limits),
      used: toResources(status.resources),
      conditions: status.conditions,
    }),
  );
export type NodePool = Readonly<z.output<typeof nodePool>>;

export const nodeClaim = z
  .object({ metadata, status: section({ nodeName: word, conditions }) })
  .transform(({ metadata: raw, status }) => withMetadata("NodeClaim", raw, { ...status }));
export type NodeClaim = Readonly<z.output<typeof nodeClaim>>;
