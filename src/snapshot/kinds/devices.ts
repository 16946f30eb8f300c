import { z } from "zod";
import { list, nodeSelectorTerms, optional, section, string, word } from "./fields.js";
import { metadata, withMetadata } from "./metadata.js";

const classed = { deviceClassName: string };

export const resourceClaim = z
  .object({
    metadata,
    spec: section({
      devices: section({
        requests: list(z.object({ ...classed, exactly: section(classed), firstAvailable: list(z.object(classed)) })),
      }),
    }),
    status: section({
      allocation: optional(z.object({ nodeSelector: nodeSelectorTerms })),
      reservedFor: list(z.object({ uid: word })),
    }),
  })
  .transform(({ metadata: raw, spec, status }) =>
    withMetadata("ResourceClaim", raw, {
      classNames: spec.devices.requests
        .flatMap((request) => [request, request.exactly, ...request.firstAvailable])
        .flatMap(({ deviceClassName }) => deviceClassName ?? []),
      allocation: status.allocation,
      reservedFor: status.reservedFor.map(({ uid }) => uid),
    }),
  );
export type ResourceClaim = Readonly<z.output<typeof resourceClaim>>;

export const deviceClass = z.object({ metadata, spec: section({ extendedResourceName: word }) }).transform((raw) =>
  withMetadata("DeviceClass", raw.metadata, {
    extendedResource: raw.spec.extendedResourceName,
  }),
);
