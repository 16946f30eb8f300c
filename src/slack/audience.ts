import { z } from "zod";
import type { Config } from "../config/config.js";

/** What the readers of a message may see. A cluster with no `namespaces` is seen whole. It survives JSON. */
export type Audience = readonly { readonly cluster: string; readonly namespaces?: readonly string[] }[];

export const audienceSchema: z.ZodType<Audience> = z.array(
  z.object({ cluster: z.string(), namespaces: z.array(z.string()).optional() }),
);

type Names = readonly string[] | undefined;

export function narrower(one: Names, other: Names): Names {
  return one && other ? one.filter((name) => other.includes(name)) : (one ?? other);
}

/** Only what both the channel's limit and the user's allow. */
export function audienceOf(
  config: Pick<Config, "clusters" | "channels" | "users">,
  who: { readonly channel?: string; readonly user?: string },
): Audience {
  const channel = config.channels[who.channel ?? ""];
  const user = config.users[who.user ?? ""];
  const clusters = narrower(channel?.clusters, user?.clusters);
  const namespaces = narrower(channel?.namespaces, user?.namespaces);
  if (namespaces?.length === 0) return [];
  return Object.keys(config.clusters)
    .filter((cluster) => clusters?.includes(cluster) ?? true)
    .map((cluster) => (namespaces ? { cluster, namespaces } : { cluster }));
}

export function seesCluster(audience: Audience, cluster: string): boolean {
  return audience.some((each) => each.cluster === cluster);
}

/** `undefined` is all of them. */
export function namespacesIn(audience: Audience, cluster: string): readonly string[] | undefined {
  const seen = audience.find((each) => each.cluster === cluster);
  return seen ? seen.namespaces : [];
}

export function canSee(audience: Audience, cluster: string): (namespace: string) => boolean {
  const namespaces = namespacesIn(audience, cluster);
  return (namespace) => namespaces?.includes(namespace) ?? true;
}

/** The channel's default namespace, if the asker may see it in one of these clusters. */
export function homeNamespace(
  { audience, defaults }: { readonly audience: Audience; readonly defaults: { readonly namespace?: string } },
  clusters: readonly string[],
): string | undefined {
  return clusters.some((name) => canSee(audience, name)(defaults.namespace ?? "")) ? defaults.namespace : undefined;
}

/** What both may see. */
export function intersection(one: Audience, other: Audience): Audience {
  return one.flatMap(({ cluster, namespaces }) => {
    const shared = narrower(namespaces, namespacesIn(other, cluster));
    return shared?.length === 0 ? [] : [{ cluster, namespaces: shared }];
  });
}

export function seesAllOf(audience: Audience, other: Audience): boolean {
  return other.every(({ cluster, namespaces }) =>
    namespaces ? namespaces.every(canSee(audience, cluster)) : namespacesIn(audience, cluster) === undefined,
  );
}
