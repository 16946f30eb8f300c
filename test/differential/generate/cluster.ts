import type { FilterName } from "../../../src/scheduler/blockers.js";
import { claim, container, minutesAgo, pod, type Raw } from "../../support/objects.js";
import { profileFor } from "../profiles.js";
import { resizingStatus, sizedContainers, withHostPort } from "./containers.js";
import { DEVICE_CLAIMS, DEVICES_FROM, randomDevices } from "./devices.js";
import { Dice } from "./dice.js";
import { randomNode } from "./nodes.js";
import * as rules from "./rules.js";
import { inlineDisk, randomStorage, type Storage } from "./storage.js";

/** Earlier kubelets report a container's resources only where the feature was turned on by hand. */
const RESIZE_FROM = 33;

interface World {
  readonly dice: Dice;
  readonly nodeNames: readonly string[];
  readonly storage: Storage;
  readonly minorVersion: number;
}

const withAffinity = (spec, affinity: object) => ({ ...spec, affinity: { ...spec.affinity, ...affinity } });

function withVolumes(spec, sources: readonly object[]) {
  const all = [...(spec.volumes ?? []), ...sources];
  return { ...spec, volumes: all.map((source, index) => ({ ...source, name: `v${index}` })) };
}

function withClaims(spec, claimNames: readonly string[]) {
  return withVolumes(
    spec,
    claimNames.map((claimName) => ({ persistentVolumeClaim: { claimName } })),
  );
}

const EPHEMERAL = {
  ephemeral: {
    volumeClaimTemplate: { spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } } },
  },
};

/** For each filter, what gives it something to do. NodeName has none: a pod with a node never meets the scheduler. */
const FEATURES = {
  NodeUnschedulable: ({ dice }, spec) => ({ ...spec, tolerations: rules.tolerations(dice) }),
  TaintToleration: ({ dice }, spec) => ({ ...spec, tolerations: rules.tolerations(dice) }),
  NodeAffinity: ({ dice, nodeNames }, spec) => ({
    ...withAffinity(spec, { nodeAffinity: dice.maybe(75, () => rules.nodeAffinity(dice, nodeNames)) }),
    nodeSelector: dice.maybe(35, () => rules.nodeSelector(dice)),
  }),
  NodeResourcesFit: ({ dice }, spec) => ({ ...spec, ...sizedContainers(dice, "large") }),
  NodePorts: ({ dice }, spec) => withHostPort(dice, spec),
  VolumeRestrictions: ({ dice, storage }, spec) =>
    dice.chance(35) ? withClaims(spec, [dice.pick(...storage.exclusive)]) : withVolumes(spec, [inlineDisk(dice)]),
  NodeVolumeLimits: ({ dice, storage }, spec) => withClaims(spec, dice.some(3, [...storage.bound, ...storage.late])),
  VolumeBinding: ({ dice, storage }, spec) =>
    dice.chance(12)
      ? withVolumes(spec, [EPHEMERAL])
      : withClaims(spec, dice.some(2, dice.pick(storage.bound, storage.late, storage.late))),
  VolumeZone: ({ dice, storage }, spec) => withClaims(spec, dice.some(2, storage.bound)),
  PodTopologySpread: ({ dice }, spec) => ({ ...spec, topologySpreadConstraints: rules.spreadConstraints(dice) }),
  InterPodAffinity: ({ dice }, spec) =>
    withAffinity(spec, {
      podAffinity: dice.maybe(50, () => rules.podTerms(dice)),
      podAntiAffinity: dice.maybe(50, () => rules.podTerms(dice)),
    }),
  DynamicResources: ({ dice }, spec) => ({
    ...spec,
    resourceClaims: dice.some(2, DEVICE_CLAIMS).map((name) => ({ name, resourceClaimName: name })),
  }),
} satisfies Partial<Record<FilterName, (world: World, spec) => object>>;
type Feature = keyof typeof FEATURES;
const ALL_FEATURES = Object.keys(FEATURES) as Feature[];

/** The filters with the most rules come up most often. */
const FAVOURED: Feature[] = [
  "NodeAffinity",
  "NodeResourcesFit",
  "VolumeBinding",
  "PodTopologySpread",
  "InterPodAffinity",
];

function metadataFor({ dice }: World, spec) {
  const isAnywhere = !spec.volumes && !spec.resourceClaims && dice.chance(30);
  return {
    namespace: isAnywhere ? dice.pick(...Object.keys(rules.NAMESPACES)) : "default",
    labels: rules.podLabels(dice),
  };
}

/** What a pod holds against others, whether it is on a node or nominated for one. */
function occupyingSpec({ dice, storage }: World) {
  let spec = sizedContainers(dice, "small");
  if (dice.chance(30)) spec = withHostPort(dice, spec);
  if (dice.chance(30)) spec = withClaims(spec, dice.some(2, [...storage.bound, ...storage.late.slice(0, 2)]));
  if (dice.chance(6)) spec = withClaims(spec, [dice.pick(...storage.exclusive)]);
  if (dice.chance(30)) spec = withVolumes(spec, [inlineDisk(dice)]);
  if (dice.chance(8)) spec = withAffinity(spec, { podAntiAffinity: rules.podTerms(dice) });
  return spec;
}

function resident(world: World, name: string): Raw {
  const { dice, nodeNames } = world;
  const spec = occupyingSpec(world);
  const ended = { phase: dice.pick("Succeeded", "Failed") };
  return pod(name, {
    ...metadataFor(world, spec),
    metadata: { deletionTimestamp: dice.maybe(10, () => minutesAgo(0)) },
    spec: {
      ...spec,
      priority: dice.pick(-10, 0, 0, 10, 20),
      nodeName: dice.chance(96) ? dice.pick(...nodeNames) : "gone",
    },
    status: dice.chance(8)
      ? ended
      : dice.maybe(world.minorVersion >= RESIZE_FROM ? 20 : 0, () => resizingStatus(dice, spec)),
  });
}

/** A nominee may not preempt, since a failed try would clear its nomination and so change the cluster. */
function waiting(world: World, name: string, spec, status?: Record<string, unknown>): Raw {
  const priority = world.dice.pick(0, 10, 20);
  const preemptionPolicy = status ? "Never" : undefined;
  return pod(name, { ...metadataFor(world, spec), spec: { ...spec, priority, preemptionPolicy }, status });
}

function nominee(world: World, name: string): Raw {
  const spec = occupyingSpec(world);
  const repelling = world.dice.maybe(40, () => withAffinity(spec, { podAntiAffinity: rules.podTerms(world.dice) }));
  return waiting(world, name, repelling ?? spec, { nominatedNodeName: world.dice.pick(...world.nodeNames) });
}

/** A pod for the default profile, or for one that runs a single filter, where no other can hide its verdict. */
function probe(world: World, name: string, features: readonly Feature[], isForOneFilter: boolean): Raw[] {
  const { dice, storage } = world;
  const chosen = dice.some(4, features);
  let spec = { containers: [container("main")], tolerations: dice.maybe(40, () => [{ operator: "Exists" }]) };
  for (const feature of ALL_FEATURES.filter((each) => chosen.includes(each))) spec = FEATURES[feature](world, spec);
  if (!isForOneFilter && dice.chance(4)) spec = withClaims(spec, [dice.pick(...storage.broken)]);
  const owner = waiting(world, name, { ...spec, schedulerName: isForOneFilter ? profileFor(chosen[0]) : undefined });
  const ephemeral = owner.spec.volumes?.find((each) => each.ephemeral);
  if (!ephemeral || (!isForOneFilter && dice.chance(15))) return [owner];
  const className = dice.pick("local", "zonal", "anywhere");
  return [
    owner,
    claim(`${name}-${ephemeral.name}`, { className, owner: isForOneFilter || dice.chance(85) ? owner : undefined }),
  ];
}

/** A small crowded cluster, in the order to create it. `size` pods wait for the default profile, and half as many for others. */
export function randomCluster(seed: string, minorVersion: number, size: number): Raw[] {
  const dice = new Dice(seed);
  const nodeNames = dice.several(6, 12, (index) => `node-${index}`);
  const world = { dice, nodeNames, minorVersion, storage: randomStorage(dice, nodeNames) };
  const hasDevices = minorVersion >= DEVICES_FROM;
  const features = [...ALL_FEATURES, ...FAVOURED, ...FAVOURED].filter(
    (each) => hasDevices || each !== "DynamicResources",
  );
  const nominees = dice.several(2, 5, (index) => nominee(world, `nominee-${index}`));
  const probes = (prefix: string, count: number, isForOneFilter: boolean): Raw[] =>
    dice.several(count, count, (index) => probe(world, `${prefix}-${index}`, features, isForOneFilter)).flat();
  return [
    ...nodeNames.map((name) => randomNode(dice, name)),
    ...world.storage.objects,
    ...(hasDevices ? randomDevices(dice, nodeNames) : []),
    ...dice.several(20, 40, (index) => resident(world, `resident-${index}`)),
    ...nominees,
    ...probes("probe", size - nominees.length, false),
    ...probes("solo", Math.ceil(size / 2), true),
  ];
}
