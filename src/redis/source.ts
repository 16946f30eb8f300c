import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Logger } from "pino";
import { SettingsError } from "../config/problems.js";
import type { Settings } from "../config/settings.js";
import { startLocalServer } from "./local-server.js";

const SOCKET_NAME = "redis.sock";
/** The smaller of Linux's and macOS's limits. */
const MAX_SOCKET_PATH = 103;

export interface RedisSource {
  readonly url: string;
  /** Unknown for a Redis that someone else runs. */
  readonly durable?: boolean;
  stop(): Promise<void>;
}

async function durableSource(binary: string, folder: string, log: Logger): Promise<RedisSource> {
  const socketPath = join(folder, SOCKET_NAME);
  if (Buffer.byteLength(socketPath) > MAX_SOCKET_PATH) {
    throw new SettingsError(["WHY_PENDING_DATA_DIR is too long to hold a socket. Keep it to 90 characters."]);
  }
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: Error) => {
    throw new SettingsError([`WHY_PENDING_DATA_DIR must be a folder that the bot can write to: ${error.message}`]);
  });
  const { stop } = await startLocalServer({ binary, folder, socketPath, durable: true, log });
  log.info({ folder }, "Started redis-server on a private socket. A restart loses nothing.");
  return { url: socketPath, durable: true, stop };
}

async function forgetfulSource(binary: string | undefined, log: Logger): Promise<RedisSource> {
  const folder = await mkdtemp(join(tmpdir(), "why-pending-"));
  const socketPath = join(folder, SOCKET_NAME);
  const server = binary
    ? await startLocalServer({ binary, folder, socketPath, durable: false, log })
    : await (await import("./memory-server.js")).startMemoryServer(socketPath);
  log.warn(
    `Redis is in memory only: a restart loses subscriptions, plans, the audit trail and queued jobs. To keep them, set REDIS_URL, or ${binary ? "" : "install redis-server and set "}WHY_PENDING_DATA_DIR.`,
  );
  return {
    url: socketPath,
    durable: false,
    stop: () => server.stop().finally(() => rm(folder, { recursive: true, force: true })),
  };
}

/** REDIS_URL; else a redis-server of the bot's own; else Redis in JavaScript. */
export async function openRedisSource({ redisUrl, redisServer, dataDir }: Settings, log: Logger): Promise<RedisSource> {
  if (redisUrl) return { url: redisUrl, stop: async () => {} };
  return redisServer && dataDir ? durableSource(redisServer, dataDir, log) : forgetfulSource(redisServer, log);
}
