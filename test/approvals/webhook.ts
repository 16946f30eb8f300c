import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { until } from "../support/bot.js";
import type { ControlPlane } from "../support/control-plane.js";

/** An admission webhook on loopback that refuses any update to a scene's nodes. It resolves once that is in force. */
export async function denyNodeUpdates(plane: ControlPlane, scene: string, message: string) {
  const [cert, key] = [readFileSync(plane.caFile), readFileSync(plane.caFile.replace(/crt$/, "key"))];
  const server = createServer({ cert, key }, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = JSON.parse(await text(incoming));
    const response = { uid: request.uid, allowed: false, status: { message } };
    outgoing.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const configuration = {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: scene },
    webhooks: [
      {
        name: "nodes.example.com",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        clientConfig: { url, caBundle: cert.toString("base64") },
        objectSelector: { matchLabels: { scene } },
        rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["nodes"] }],
      },
    ],
  };
  const isAllowed = async () =>
    (await plane.request("PATCH", `/api/v1/nodes/${scene}-1?dryRun=All`, {})).status === 200;
  await plane.create(configuration);
  await until(async () => !(await isAllowed()), "the webhook to be in force");
  return {
    async lift() {
      await plane.remove(await plane.pathOf(configuration));
      await until(isAllowed, "the webhook to go");
      server.close();
      server.closeAllConnections();
    },
  };
}
