import { object, type Raw, ZONE } from "../../support/objects.js";
import type { Dice } from "./dice.js";
import { ZONES } from "./nodes.js";

const DEVICES = "resource.k8s.io/v1";
export const DEVICES_FROM = 34;
export const DEVICE_CLAIMS = ["allocated-0", "allocated-1", "allocated-2", "class-gone"];

function deviceClaim(name: string, deviceClassName: string, status?: Record<string, unknown>): Raw {
  const spec = { devices: { requests: [{ name: "one", exactly: { deviceClassName } }] } };
  return object(DEVICES, "ResourceClaim", name, { namespace: "default", spec, status });
}

/** Only what the API shows: no claim here is left for the scheduler to allocate. */
export function randomDevices(dice: Dice, nodeNames: readonly string[]): Raw[] {
  const allocated = (name: string): Raw => {
    const results = [{ request: "one", driver: "gpu.example", pool: "pool", device: name }];
    const term = dice.pick<object>(
      { matchFields: [{ key: "metadata.name", operator: "In", values: [dice.pick(...nodeNames)] }] },
      { matchExpressions: [{ key: ZONE, operator: "In", values: dice.some(2, ZONES) }] },
    );
    const nodeSelector = dice.maybe(85, () => ({ nodeSelectorTerms: [term] }));
    // A claim that nobody has reserved would be deallocated when a pod fails to fit.
    const reservedFor = [{ resource: "pods", name: "holder", uid: "holder" }];
    return deviceClaim(name, "gpu", { allocation: { devices: { results }, nodeSelector }, reservedFor });
  };
  return [
    object(DEVICES, "DeviceClass", "gpu", { spec: {} }),
    ...DEVICE_CLAIMS.map((name) => (name === "class-gone" ? deviceClaim(name, "gone") : allocated(name))),
  ];
}
