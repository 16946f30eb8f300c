import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Redis } from "ioredis";
import { excerpt, messageOf } from "../cluster/api-error.js";
import type { Settings } from "../config/settings.js";
import { type WorkerStatus, Workers } from "../jobs/workers.js";
import { connectOnce, inspectRedis, type RedisFacts } from "../redis/inspect.js";
import { redisKey } from "../redis/keys.js";
import { type Check, fail, ok, warn } from "./check.js";

/** The first that matches the error is the advice. */
const MENDS: readonly [RegExp, string][] = [
  [/WRONGPASS|NOAUTH|AUTH/, "Set REDIS_PASSWORD, and any user name in REDIS_URL."],
  [/NOPERM/, `Let this Redis user run scripts, and read and write the keys ${redisKey("*")}.`],
  [/READONLY/, "This is a replica. Point REDIS_URL at the primary."],
  [/CROSSSLOT|MOVED|CLUSTERDOWN/, "Use a Redis that is not in cluster mode."],
  [/OOM/, "Raise its maxmemory."],
  [/MISCONF/, "It cannot save its data. Check its disk."],
  [/certificate/i, "Name its CA's file in NODE_EXTRA_CA_CERTS, and use a host name that the certificate lists."],
];
const CHECK_ADDRESS = "Check that it is up, the address in REDIS_URL, and whether it needs TLS (rediss://).";

/** Two keys in one script, as the queues use. They expire at once. */
const PROBE = `redis.call("SET", KEYS[1], 1, "PX", 1) redis.call("SET", KEYS[2], 1, "PX", 1)`;

function checkVersion({ version }: RedisFacts): Check {
  const isBefore = (least: string): boolean =>
    version !== undefined && version.localeCompare(least, "en", { numeric: true }) < 0;
  if (isBefore("6.2")) return (isBefore("5") ? fail : warn)(`Redis ${version} is old.`, "Upgrade it to 6.2 or later.");
  return ok(`Redis${version ? ` ${version}` : ""} answers, and takes writes.`);
}

function checkPersistence({ persistence }: RedisFacts): Check {
  if (persistence) return ok("It saves its data to disk.");
  const finding =
    persistence === false
      ? "It saves nothing, so its restart loses subscriptions, plans and the audit trail."
      : "It does not say whether it saves its data.";
  return warn(finding, "Set `appendonly yes`, or turn on your provider's persistence.");
}

function checkEviction({ evictionPolicy }: RedisFacts): Check {
  const mend = "Set `maxmemory-policy noeviction`.";
  if (evictionPolicy === "noeviction") return ok("It never evicts keys.");
  return evictionPolicy
    ? fail(`Its eviction policy is ${evictionPolicy}, so it may drop jobs and plans when it is full.`, mend)
    : warn("It does not say whether it evicts keys.", mend);
}

function checkWorker(cluster: string, status: WorkerStatus): Check {
  if (status.state === "current") return ok(`A worker is watching ${cluster}.`);
  return status.state === "absent"
    ? warn(
        `No worker serves ${cluster}.`,
        `Run \`why-pending serve --role worker --cluster ${cluster}\` on this Redis.`,
      )
    : warn(`The worker of ${cluster} cannot see it.`, status.problem);
}

async function checkServer(url: string, elsewhere: readonly string[]): Promise<Check[]> {
  let redis: Redis | undefined;
  try {
    redis = await connectOnce(url);
    await redis.eval(PROBE, 2, redisKey("doctor", "a"), redisKey("doctor", "b"));
    const facts = await inspectRedis(redis).catch((): RedisFacts => ({ persistence: undefined }));
    const workers = new Workers(redis);
    return [
      checkVersion(facts),
      checkPersistence(facts),
      checkEviction(facts),
      ...(await Promise.all(elsewhere.map(async (cluster) => checkWorker(cluster, await workers.status(cluster))))),
    ];
  } catch (error) {
    const cause = excerpt(messageOf(error)) || ((error as NodeJS.ErrnoException).code ?? "no reply");
    const mend = MENDS.find(([pattern]) => pattern.test(cause))?.[1] ?? CHECK_ADDRESS;
    return [fail(`Redis cannot be used: ${cause.replace(/\.$/, "")}.`, mend)];
  } finally {
    redis?.disconnect();
  }
}

function canWriteIn(folder: string): boolean {
  if (!existsSync(folder)) return canWriteIn(dirname(folder));
  try {
    accessSync(folder, constants.W_OK);
    return statSync(folder).isDirectory();
  } catch {
    return false;
  }
}

export async function checkRedis(settings: Settings): Promise<Check[]> {
  const { redisUrl, redisServer, dataDir, role, config, served } = settings;
  const elsewhere = role === "worker" ? [] : Object.keys(config.clusters).filter((name) => !served.includes(name));
  if (redisUrl) return checkServer(redisUrl, elsewhere);
  if (role !== "both") return [];
  if (!redisServer || !dataDir) {
    return [
      warn(
        "Redis will be in memory only, so a restart loses subscriptions, plans and the audit trail.",
        `Set REDIS_URL, or ${redisServer ? "" : "install redis-server and set "}WHY_PENDING_DATA_DIR.`,
      ),
    ];
  }
  return canWriteIn(dataDir)
    ? [ok(`The bot runs its own Redis, which saves its data in ${dataDir} and never evicts keys.`)]
    : [fail(`The bot cannot write in ${dataDir}.`, "Set WHY_PENDING_DATA_DIR to a folder that this user owns.")];
}
