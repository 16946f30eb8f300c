import type { Pod } from "../snapshot/kinds/pod.js";
import type { Volume } from "../snapshot/kinds/pod-volumes.js";
import { refKey } from "../snapshot/object-ref.js";
import { remembering } from "../snapshot/remembering.js";
import type { Snapshot } from "../snapshot/snapshot.js";

function plain(_: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  return value instanceof Map ? [...value] : value;
}

/** Sorts pods into those that fit the same nodes, so that one can be judged for all. */
export class Likeness {
  readonly of: (pod: Pod) => string = remembering((pod) => this.#describe(pod));

  readonly #ids = new Map<unknown, number>();
  #repelledKeys: ReadonlySet<string> | undefined;
  #reservations: ReadonlySet<string> | undefined;

  constructor(private readonly snapshot: Snapshot) {}

  /** Tells apart the pods that `of` takes for one though their claims have other names. */
  withClaims(pod: Pod): string {
    return `${this.of(pod)} ${this.#idOf(pod.spec)}`;
  }

  #describe(pod: Pod): string {
    const { spec } = pod;
    const isOneOfAKind =
      pod.nominatedNodeName || spec.resourceClaims.length > 0 || spec.volumes.some(({ type }) => type === "ephemeral");
    if (isOneOfAKind) return refKey(pod);
    const volumes = spec.volumes.map((volume) => this.#freshClaim(pod, volume));
    const isInterchangeable = volumes.length > 0 && volumes.every((shape) => shape !== undefined);
    const specId = this.#idOf(isInterchangeable ? JSON.stringify({ ...spec, volumes }, plain) : spec);
    return `${pod.namespace} ${specId} ${this.#labelsThatCount(pod)}`;
  }

  /** What a claim asks for, if it is the pod's alone and tied to nothing yet, as a new StatefulSet pod's is. */
  #freshClaim({ namespace, spec }: Pod, volume: Volume): object | undefined {
    if (volume.type !== "claim") return undefined;
    const claim = this.snapshot.get("PersistentVolumeClaim", volume.claimName, namespace);
    if (!claim || claim.volumeName) return undefined;
    this.#reservations ??= new Set(
      this.snapshot.all("PersistentVolume").flatMap(({ claimRef }) => claimRef?.name ?? []),
    );
    const isShared =
      this.snapshot.pods.usingClaim(namespace, claim.name).size > 1 ||
      spec.volumes.some((other) => other !== volume && other.type === "claim" && other.claimName === claim.name);
    if (isShared || this.#reservations.has(claim.name)) return undefined;
    const { name, uid, version, labels, owner, createdAt, ...shape } = claim;
    return shape;
  }

  /** Labels matter only to selectors, and a Job's or StatefulSet's pods each have labels of their own. */
  #labelsThatCount({ spec, labels }: Pod): string {
    const repelledKeys = this.#keysRepelled();
    const ownKeys = [
      ...[...spec.podAffinity, ...spec.podAntiAffinity, ...spec.spread].flatMap(({ selector = [] }) =>
        selector.map(({ key }) => key),
      ),
      ...spec.spread.flatMap(({ matchLabelKeys }) => matchLabelKeys),
    ];
    return [...labels].filter(([key]) => repelledKeys.has(key) || ownKeys.includes(key)).join();
  }

  #keysRepelled(): ReadonlySet<string> {
    if (this.#repelledKeys) return this.#repelledKeys;
    const { waiting, repelledKeys } = this.snapshot.pods;
    const nominees = [...waiting].filter(({ nominatedNodeName }) => nominatedNodeName);
    const selectors = nominees.flatMap(({ spec }) => spec.podAntiAffinity.flatMap(({ selector = [] }) => selector));
    this.#repelledKeys = new Set([...repelledKeys, ...selectors.map(({ key }) => key)]);
    return this.#repelledKeys;
  }

  #idOf(shared: unknown): number {
    if (!this.#ids.has(shared)) this.#ids.set(shared, this.#ids.size);
    return this.#ids.get(shared) ?? 0;
  }
}
