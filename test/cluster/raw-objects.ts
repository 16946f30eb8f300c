import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export function casePath(name: string): string {
  return fileURLToPath(new URL(`../fixtures/cases/${name}/cluster.json`, import.meta.url));
}

export function caseItems(name: string) {
  return JSON.parse(readFileSync(casePath(name), "utf8")).items;
}

export function rawPod(name: string, namespace = "shop", spec = {}) {
  const containers = [{ name: "app", image: "example.com/app:1" }];
  return { apiVersion: "v1", kind: "Pod", metadata: { name, namespace }, spec: { containers, ...spec } };
}

export function rawNode(name: string, spec = {}) {
  const status = { allocatable: { cpu: "4", pods: "110" }, conditions: [{ type: "Ready", status: "True" }] };
  return { apiVersion: "v1", kind: "Node", metadata: { name, uid: `uid-${name}` }, spec, status };
}

export function rawNamespace(name: string) {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name } };
}

export function rawEvent(name: string, reason: string, fields = {}) {
  const involvedObject = { kind: "Pod", namespace: "shop", name: "web" };
  const metadata = { name, namespace: "shop" };
  return { apiVersion: "v1", kind: "Event", metadata, involvedObject, type: "Normal", reason, ...fields };
}
