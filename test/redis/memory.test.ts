import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { inspectSettings } from "../../src/config/settings.js";
import { redisKey } from "../../src/redis/keys.js";
import { withLease } from "../../src/redis/lease.js";
import { startMemoryServer } from "../../src/redis/memory-server.js";
import { openRedisSource } from "../../src/redis/source.js";
import { until } from "../support/bot.js";
import { startMemoryRedis } from "../support/redis.js";

test("the in-memory server listens on its socket, and on no port", async () => {
  const folder = mkdtempSync(join(tmpdir(), "redis-"));
  const server = await startMemoryServer(join(folder, "redis.sock"));
  onTestFinished(() => server.stop().then(() => rmSync(folder, { recursive: true })));
  expect(server.address).toBe(join(folder, "redis.sock"));
});

test("with nothing installed, Redis is private to its user, and says that it forgets", async () => {
  const lines: string[] = [];
  const log = pino({}, { write: (line) => lines.push(line) });
  const source = await openRedisSource(inspectSettings({ env: {} }).settings, log);
  onTestFinished(() => source.stop());
  expect(statSync(dirname(source.url)).mode & 0o777).toBe(0o700);
  expect(source.durable).toBe(false);
  expect(lines.join()).toContain("a restart loses");
});

test("a lease has one holder, and is free again when its work fails", async () => {
  const { client, stop } = await startMemoryRedis();
  onTestFinished(stop);
  expect(await withLease(client, "x", async () => [await withLease(client, "x", async () => "second")])).toEqual([
    undefined,
  ]);
  await expect(withLease(client, "x", () => Promise.reject(new Error("failed")))).rejects.toThrow("failed");
  expect(await withLease(client, "x", async () => "free")).toBe("free");
});

test("a holder learns that its lease has gone to another, and leaves that one alone", async () => {
  const { client, stop } = await startMemoryRedis();
  onTestFinished(stop);
  await withLease(client, "x", async (lost) => {
    await client.set(redisKey("lease", "x"), "another");
    await until(() => lost.aborted, "the loss to be noticed");
  });
  expect(await client.get(redisKey("lease", "x"))).toBe("another");
});
