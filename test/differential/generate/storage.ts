import { claim, HOSTNAME, minutesAgo, object, type Raw, storageClass, volume, ZONE } from "../../support/objects.js";
import type { Dice } from "./dice.js";
import { BETA_ZONE, REGION, ZONES } from "./nodes.js";
import { nodeTerms } from "./rules.js";

const STORAGE = "storage.k8s.io/v1";
const EBS = "ebs.csi.aws.com";
const SIZES = ["1Gi", "2G", "5Gi"];
const LATE_CLASSES = ["local", "local", "anywhere", "zonal", "tracked", "in-tree"];

export interface Storage {
  readonly objects: Raw[];
  /** Names of claims, all in the default namespace. */
  readonly bound: string[];
  readonly exclusive: string[];
  readonly late: string[];
  /** These reject a pod on every node. */
  readonly broken: string[];
}

function classes(dice: Dice): Raw[] {
  const inZones = () => ({ matchLabelExpressions: [{ key: ZONE, values: dice.some(2, ZONES) }] });
  const onDisk = { matchLabelExpressions: [{ key: "disk", values: ["ssd"] }] };
  const capacity = (index: number): Raw => ({
    ...object(STORAGE, "CSIStorageCapacity", `capacity-${index}`, { namespace: "tools" }),
    storageClassName: dice.pick("tracked", "tracked", "tracked", "anywhere"),
    nodeTopology: dice.maybe(90, () => ({ matchLabels: dice.maybe(90, () => ({ [ZONE]: dice.pick(...ZONES) })) })),
    capacity: dice.maybe(90, () => dice.pick(...SIZES)),
    maximumVolumeSize: dice.maybe(30, () => dice.pick(...SIZES)),
  });
  return [
    storageClass("immediate", { volumeBindingMode: "Immediate" }),
    storageClass("local", { provisioner: "kubernetes.io/no-provisioner" }),
    storageClass("anywhere"),
    storageClass("zonal", { allowedTopologies: [inZones(), ...dice.pick([], [onDisk])] }),
    storageClass("tracked", { provisioner: "tracked.example" }),
    storageClass("in-tree", { provisioner: "kubernetes.io/aws-ebs" }),
    object(STORAGE, "CSIDriver", "tracked.example", { spec: { storageCapacity: dice.chance(90) } }),
    ...dice.several(3, 5, capacity),
  ];
}

function csiNode(dice: Dice, name: string): Raw {
  const drivers = dice.some(4, ["csi.example", EBS]).map((driver) => ({
    name: driver,
    nodeID: name,
    allocatable: dice.maybe(85, () => ({ count: dice.pick(0, 1, 2, 2, 3) })),
  }));
  const annotations = { "storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs,kubernetes.io/gce-pd" };
  return object(STORAGE, "CSINode", name, { annotations, spec: { drivers } });
}

function boundPair(dice: Dice, name: string, nodeNames: readonly string[], accessMode: string): Raw[] {
  const prefix = dice.pick("topology.kubernetes.io", "failure-domain.beta.kubernetes.io");
  const inZone = [
    { key: `${prefix}/zone`, operator: "In", values: dice.some(2, ZONES) },
    ...dice.pick([], [{ key: `${prefix}/region`, operator: "In", values: ["east"] }]),
  ];
  const terms = dice.pick([{ matchExpressions: inZone }], undefined, undefined, undefined, nodeTerms(dice, nodeNames), [
    { matchExpressions: [{ key: HOSTNAME, operator: "In", values: dice.some(3, nodeNames) }] },
  ]);
  const zones = () => dice.some(2, ZONES).join("__");
  const labels = { [dice.pick(ZONE, BETA_ZONE)]: zones(), [REGION]: dice.maybe(25, () => "east") };
  const accessModes = [accessMode];
  const parts = {
    labels: dice.maybe(40, () => labels),
    spec: { accessModes, nodeAffinity: terms && { required: { nodeSelectorTerms: terms } } },
    status: { phase: "Bound" },
  };
  const source = dice.pick<object>(
    { csi: undefined, nfs: { server: "files.example", path: "/" } },
    { csi: { driver: "csi.example", volumeHandle: "shared" } },
    { csi: undefined, awsElasticBlockStore: { volumeID: `aws://a/vol-${dice.below(3)}` } },
    {},
    {},
    {},
  );
  return [
    volume(`for-${name}`, { ...parts, spec: { ...parts.spec, ...source } }),
    claim(name, { boundTo: `for-${name}`, spec: { accessModes } }),
  ];
}

function lateClaim(dice: Dice, name: string, nodeNames: readonly string[]): Raw {
  return claim(name, {
    className: dice.pick(...LATE_CLASSES),
    size: dice.pick(...SIZES),
    annotations: { "volume.kubernetes.io/selected-node": dice.maybe(12, () => dice.pick(...nodeNames)) },
    spec: {
      accessModes: [dice.pick("ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany")],
      volumeMode: dice.maybe(10, () => "Block"),
      volumeAttributesClassName: dice.maybe(10, () => "gold"),
      selector: dice.maybe(20, () => ({ matchLabels: { speed: "fast" } })),
    },
  });
}

/** No two are of one size, since the scheduler breaks such ties at random. */
function spareVolume(dice: Dice, index: number, nodeNames: readonly string[], claims: readonly string[]): Raw {
  const reservedFor = claims[index] && dice.maybe(30, () => ({ namespace: "default", name: claims[index] }));
  return volume(`spare-${index}`, {
    className: dice.pick("local", "local", "local", "zonal"),
    size: `${dice.pick(1000, 2000, 6000, 6000) + index}Mi`,
    labels: { speed: dice.pick("fast", "slow") },
    reach: dice.pick<Record<string, string>>({ [HOSTNAME]: dice.pick(...nodeNames) }, { [ZONE]: dice.pick(...ZONES) }),
    spec: {
      accessModes: dice.pick(["ReadWriteOnce"], ["ReadWriteOnce", "ReadWriteMany"]),
      volumeMode: dice.maybe(15, () => "Block"),
      volumeAttributesClassName: dice.maybe(10, () => "gold"),
      claimRef: reservedFor,
    },
    metadata: { deletionTimestamp: dice.maybe(8, () => minutesAgo(1)) },
    status: { phase: dice.chance(90) ? "Available" : "Released" },
  });
}

function brokenClaims(): Raw[] {
  return [
    claim("immediate", { className: "immediate" }),
    claim("classless"),
    claim("class-gone", { className: "gone" }),
    claim("half-bound", { className: "local", spec: { volumeName: "for-bound-0" } }),
    claim("volume-gone", { boundTo: "gone" }),
    claim("lost", { boundTo: "gone", status: { phase: "Lost" } }),
    claim("leaving", { className: "anywhere", metadata: { deletionTimestamp: minutesAgo(1) } }),
  ];
}

export function randomStorage(dice: Dice, nodeNames: readonly string[]): Storage {
  const names = (prefix: string, count: number) => dice.several(count, count, (index) => `${prefix}-${index}`);
  const [bound, exclusive, late] = [names("bound", 8), names("exclusive", 3), names("late", 8)];
  const attachment = (index: number): Raw => {
    const source = { persistentVolumeName: `for-${dice.pick(...bound)}` };
    const spec = { attacher: "csi.example", nodeName: dice.pick(...nodeNames), source };
    return object(STORAGE, "VolumeAttachment", `attachment-${index}`, { spec });
  };
  const broken = brokenClaims();
  const objects = [
    ...classes(dice),
    ...nodeNames.filter(() => dice.chance(80)).map((name) => csiNode(dice, name)),
    ...bound.flatMap((name) => boundPair(dice, name, nodeNames, "ReadWriteOnce")),
    ...exclusive.flatMap((name) => boundPair(dice, name, nodeNames, "ReadWriteOncePod")),
    ...late.map((name) => lateClaim(dice, name, nodeNames)),
    ...dice.several(10, 14, (index) => spareVolume(dice, index, nodeNames, late)),
    ...dice.several(3, 6, attachment),
    ...broken,
  ];
  return { objects, bound, exclusive, late, broken: ["missing", ...broken.map(({ metadata }) => metadata.name)] };
}

export function inlineDisk(dice: Dice) {
  const readOnly = dice.chance(50);
  const id = dice.pick(0, 0, 1);
  return dice.pick<object>(
    { gcePersistentDisk: { pdName: `disk-${id}`, readOnly } },
    { awsElasticBlockStore: { volumeID: `vol-${id}`, readOnly } },
    { iscsi: { targetPortal: "10.0.0.9:3260", iqn: `iqn.2020-01.example:${id}`, lun: 0, readOnly } },
    {
      rbd: { monitors: dice.some(2, ["m1", "m2", "m3"]), image: "image", pool: dice.pick("rbd", undefined), readOnly },
    },
    { csi: { driver: "csi.example" } },
  );
}
