import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, connect } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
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

test("Redis is reached over TLS, by name and with a password, once its authority is trusted", async () => {
  const redis = await startRedis({ password: "a/b%@#" });
  onTestFinished(redis.stop);
  const certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost";
  execFileSync("openssl", certificate.split(" "), { cwd: folder, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name)));
  // As a hosted service does, this routes by the server name.
  const front = createServer({ key, cert }, (client) => {
    if (client.servername !== "localhost") return client.destroy();
    pipeline(client, connect(Number(new URL(redis.url).port), "127.0.0.1"), client, () => {});
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void front.close());
  const url = `rediss://localhost:${(front.address() as AddressInfo).port}`;
  const env = { REDIS_PASSWORD: "a/b%@#" };

  const distrustful = await start({ redis: { url }, env }, launchBot);
  expect(await distrustful.exited).toBe(2);
  expect(distrustful.output()).toContain("NODE_EXTRA_CA_CERTS");

  await start({ redis: { url }, env: { ...env, NODE_EXTRA_CA_CERTS: join(folder, "cert") } });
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
