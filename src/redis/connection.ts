import { once } from "node:events";
import { Redis } from "ioredis";
import type { Logger } from "pino";
import { SettingsError } from "../config/problems.js";
import type { Settings } from "../config/settings.js";
import { inspectRedis } from "./inspect.js";
import { openRedisSource } from "./source.js";
import { tlsOptions } from "./tls.js";

const DEADLINE_MS = 4000;

export interface RedisConnection {
  /** Rejects at once while Redis is down, so that nobody waits, and nothing runs late. */
  readonly redis: Redis;
  /** Waits for Redis to come back, as BullMQ's workers require. */
  readonly patient: Redis;
  /** False if a restart is known to lose everything. */
  durable(): Promise<boolean>;
  close(): Promise<void>;
}

/** Whether an error came of Redis being away or stuck, and not of our own code. */
export function isRedisOutage(redis: Redis, error: unknown): boolean {
  return redis.status !== "ready" || /^(Command timed out|LOADING|OOM|READONLY|MISCONF)/.test((error as Error).message);
}

/** ioredis reports every failed try. One line for each outage is enough. */
function logOutages(redis: Redis, log: Logger): void {
  let down = false;
  redis.on("error", (err) => {
    if (!down) log.error({ err }, "Redis cannot be reached. Check the server and REDIS_URL; the bot keeps trying.");
    down = true;
  });
  redis.on("ready", () => {
    if (down) log.info("Redis is back");
    down = false;
  });
}

async function warnOfLosses(redis: Redis, log: Logger): Promise<void> {
  const { persistence, evictionPolicy = "noeviction" } = await inspectRedis(redis);
  if (persistence === false) log.warn("Redis saves nothing, so its restart loses everything. Set `appendonly yes`.");
  if (evictionPolicy !== "noeviction") log.warn("Redis may evict jobs and plans. Set `maxmemory-policy noeviction`.");
}

/** A failure that waiting will not mend. */
function settingsProblem({ message, code = "" }: NodeJS.ErrnoException): string | undefined {
  if (/^(WRONGPASS|NOAUTH)/.test(message)) return "Redis refused the password. Check REDIS_URL and REDIS_PASSWORD.";
  if (!/CERT|SIGNATURE/.test(code)) return undefined;
  return `Redis's certificate is not trusted (${code}). Check the host in REDIS_URL, or name its authority's file in NODE_EXTRA_CA_CERTS.`;
}

/** A Redis that is down does not stop the start: the bot can still tell people so. Wrong settings do. */
export async function connectRedis(settings: Settings, log: Logger): Promise<RedisConnection> {
  const source = await openRedisSource(settings, log);
  const common = {
    ...tlsOptions(source.url),
    connectTimeout: DEADLINE_MS,
    keepAlive: 10_000,
    retryStrategy: (tries: number): number => Math.min(tries * 100, 1000),
    // After a failover, the same address leads to the new primary.
    reconnectOnError: (error: Error): boolean => error.message.startsWith("READONLY"),
  };
  const impatient = { enableOfflineQueue: false, maxRetriesPerRequest: 0, commandTimeout: DEADLINE_MS };
  const redis = new Redis(source.url, { ...common, ...impatient }).setMaxListeners(0);
  const patient = new Redis(source.url, { ...common, maxRetriesPerRequest: null }).setMaxListeners(0);
  logOutages(redis, log);
  patient.on("error", (err) => log.debug({ err }, "Redis connection failed"));
  const close = async (): Promise<void> => {
    redis.disconnect();
    patient.disconnect();
    await source.stop();
  };
  try {
    await once(redis, "ready", { signal: AbortSignal.timeout(DEADLINE_MS) });
    if (source.durable === undefined) await warnOfLosses(redis, log);
  } catch (error) {
    const problem = settingsProblem(error as Error);
    if (problem) {
      await close();
      throw new SettingsError([problem]);
    }
  }
  const durable = async (): Promise<boolean> => source.durable ?? (await inspectRedis(redis)).persistence !== false;
  return { redis, patient, durable, close };
}
