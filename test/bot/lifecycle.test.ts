import { afterEach, beforeEach, expect, onTestFinished, test } from "vitest";
import { type BotOptions, freePort, launchBot, savedCluster, startBot } from "../support/bot.js";
import { type FakeSlack, startFakeSlack, textOf } from "../support/fake-slack/index.js";
import { startMemoryRedis } from "../support/redis.js";

const POD = "web-5db4b7db68-t9gqc";
const config = { clusters: { prod: savedCluster("leftover-maintenance-taint") } };
let slack: FakeSlack;

beforeEach(async () => {
  slack = await startFakeSlack();
});
afterEach(() => slack.close());

async function start(options: Partial<BotOptions> = {}) {
  const bot = await startBot({ slack, config, ...options });
  onTestFinished(() => bot.kill());
  return bot;
}

test.each([
  [{ SLACK_BOT_TOKEN: undefined, OPS_PORT: "x" }, /SLACK_BOT_TOKEN is not set.*OPS_PORT must be/s],
  [{ SLACK_BOT_TOKEN: "xoxb-wrong" }, /Slack refused SLACK_BOT_TOKEN/],
  [{ SLACK_APP_TOKEN: "xapp-wrong" }, /Slack refused SLACK_APP_TOKEN/],
])("%o stops the start, with a message and no stack trace", async (env, message) => {
  const bot = await launchBot({ slack, config, env });
  onTestFinished(() => bot.kill());
  expect(await bot.exited).toBe(2);
  expect(bot.output()).toMatch(message);
  expect(bot.output()).not.toMatch(/^\s+at /m);
});

test("a bot that starts while Slack and Redis are down says what is wrong once it can", async () => {
  await slack.goDown();
  const bot = await start({ redis: { url: `redis://127.0.0.1:${await freePort()}` } });
  await slack.comeBack();
  await slack.command(POD);
  await slack.waitForMessage("cannot reach Redis");
  expect(await bot.stop()).toBe(0);
});

test("split roles: with no worker the asker is told, and a worker with no token then answers", async () => {
  const redis = await startMemoryRedis();
  onTestFinished(redis.stop);
  await start({ role: "slack", redis, mode: "http" });
  await slack.command(POD);
  await slack.waitForMessage("No worker is running for the cluster `prod`");
  await start({ role: "worker", redis, env: { SLACK_BOT_TOKEN: undefined, SLACK_APP_TOKEN: undefined } });
  expect(textOf(await slack.waitFor(() => slack.parents()[0]))).toContain("maintenance");
});

test("SIGTERM answers all that was asked before the in-memory Redis goes", async () => {
  const bot = await start({ mode: "http" });
  await Promise.all(Array.from({ length: 10 }, () => slack.command(POD)));
  expect(await bot.stop()).toBe(0);
  expect(slack.parents()).toHaveLength(10);
});
