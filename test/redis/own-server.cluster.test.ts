import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test } from "vitest";
import { connectOnce } from "../../src/redis/inspect.js";
import { type BotOptions, launchBot, savedCluster, startBot, until } from "../support/bot.js";
import { findBinary } from "../support/control-plane.js";
import { type FakeSlack, startFakeSlack } from "../support/fake-slack/index.js";
import { startRedis } from "../support/redis.js";

const config = { clusters: { prod: savedCluster("leftover-maintenance-taint") } };
let slack: FakeSlack;
let folder: string;

beforeEach(async () => {
  slack = await startFakeSlack();
  folder = mkdtempSync(join(tmpdir(), "data-"));
});
afterEach(() => slack.close());

async function start(options: Partial<BotOptions> = {}, run = startBot) {
  const env = { PATH: dirname(findBinary("redis-server")), WHY_PENDING_DATA_DIR: folder };
  const bot = await run({ slack, config, env, ...options });
  const dataDir = folder;
  onTestFinished(async () => {
    await bot.stop();
    rmSync(dataDir, { recursive: true, force: true });
  });
  return bot;
}

const socket = () => join(folder, "redis.sock");

async function inRedis(command: string, ...args: string[]) {
  const redis = await connectOnce(socket());
  return redis.call(command, ...args).finally(() => redis.disconnect());
}

test("the bot's own server has no port, goes with a killed bot, and keeps its data for the next", async () => {
  const first = await start();
  expect(first.output()).toContain("A restart loses nothing");
  expect(await inRedis("CONFIG", "GET", "port")).toEqual(["port", "0"]);
  await inRedis("SET", "kept", "yes");
  await first.kill();
  await until(() => !existsSync(socket()), "redis-server to stop");
  await start();
  expect(await inRedis("GET", "kept")).toBe("yes");
});

test("a second bot is refused the same folder", async () => {
  await start();
  const second = await start({}, launchBot);
  expect(await second.exited).toBe(2);
  expect(second.output()).toContain("Another bot keeps its data");
});

test("the bot starts its own server again when it dies", async () => {
  const bot = await start();
  await inRedis("SHUTDOWN", "NOSAVE").catch(() => {});
  await until(() => bot.output().includes("Redis is back"), "Redis to be back");
  await slack.command("deploy/web");
  await slack.waitForMessage("maintenance");
});

test("a wrong password stops the start, and is not printed", async () => {
  const redis = await startRedis({ password: "right" });
  onTestFinished(redis.stop);
  const bot = await start({ redis: { url: redis.url.replace("right", "s3cret") }, env: {} }, launchBot);
  expect(await bot.exited).toBe(2);
  expect(bot.output()).toContain("Redis refused the password");
  expect(bot.output()).not.toContain("s3cret");
});
