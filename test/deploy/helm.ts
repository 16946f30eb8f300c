import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { parseAllDocuments } from "yaml";
import { type ControlPlane, findBinary } from "../support/control-plane.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const CHART = join(ROOT, "deploy/chart");
const IMAGE = { repository: "registry.example.com/why-pending" };

async function helm(args: string[], values: object): Promise<string> {
  const running = promisify(execFile)(findBinary("helm"), [...args, "--values=-"]);
  running.child.stdin?.end(JSON.stringify({ image: IMAGE, ...values }));
  return (await running).stdout;
}

export function template(values: object, ...flags: string[]): Promise<string> {
  return helm(["template", "why-pending", CHART, "--namespace=why-pending", ...flags], values);
}

export async function render(values: object) {
  return parseAllDocuments(await template(values)).flatMap((document) => document.toJS() ?? []);
}

/** Installs or upgrades the release "why-pending". */
export function install(plane: ControlPlane, namespace: string, values: object): Promise<string> {
  const where = [`--namespace=${namespace}`, `--kubeconfig=${plane.kubeconfig}`];
  return helm(["upgrade", "--install", "why-pending", CHART, ...where], values);
}
