import { approversFor } from "../approvals/authority.js";
import { ApiClient } from "../cluster/api-client.js";
import { ApiError } from "../cluster/api-error.js";
import { Reader } from "../cluster/reader.js";
import { SavedCluster } from "../cluster/saved/saved-cluster.js";
import { clusterSource } from "../config/clusters.js";
import type { Settings } from "../config/settings.js";
import { type Check, fail, ok } from "./check.js";
import { checkReads, checkSecrets, checkWrites } from "./rights.js";

async function checkSaved(name: string, files: readonly string[]): Promise<Check> {
  const cluster = new SavedCluster(name, files);
  await cluster.start();
  const health = cluster.health();
  return health.state === "current" ? ok("Its saved files can be read.") : fail(health.problem);
}

function hasApprovers({ config: { approvals }, approvers }: Settings, cluster: string): boolean {
  const keys = [undefined, ...approvals.rules.flatMap(({ taintKeys = [] }) => taintKeys)];
  return keys.some((key) => approversFor(approvals, approvers, cluster, key).length > 0);
}

export async function checkCluster(settings: Settings, name: string): Promise<Check[]> {
  const source = clusterSource(name, settings.config.clusters[name] ?? {});
  if (source.files?.length) return [await checkSaved(name, source.files)];
  const api = new ApiClient(source);
  const checks: Check[] = [];
  try {
    const minor = await new Reader(api).minorVersion();
    const { server } = await api.describe();
    checks.push(ok(`${server} answers${minor ? `, with Kubernetes 1.${minor}` : ""}.`));
    checks.push(...(await checkReads(api)), await checkSecrets(api));
    checks.push(...(await checkWrites(api, hasApprovers(settings, name))));
  } catch (error) {
    const unexpected = "The reply is not one that Kubernetes gives. Check the kubeconfig's server.";
    checks.push(fail(error instanceof ApiError ? error.message : unexpected));
  } finally {
    api.close();
  }
  return checks;
}
