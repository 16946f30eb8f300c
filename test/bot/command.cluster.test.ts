import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { startBot } from "../support/bot.js";
import { startControlPlane } from "../support/control-plane.js";
import { startFakeSlack, textOf } from "../support/fake-slack/index.js";
import { type RealRedis, startRedis } from "../support/redis.js";

let plane: Awaited<ReturnType<typeof startControlPlane>>;
let redis: RealRedis;

beforeAll(async () => {
  [plane, redis] = await Promise.all([startControlPlane(), startRedis({ password: "p@ss/word" })]);
  await plane.createNamespace("shop");
  await plane.createNode("worker-1", { taints: [{ key: "maintenance", value: "true", effect: "NoSchedule" }] });
});
afterAll(() => Promise.all([plane?.stop(), redis?.stop()]));

async function createStuckPod(name: string) {
  const spec = { containers: [{ name: "web", image: "example.test/web:1" }] };
  await plane.create({ apiVersion: "v1", kind: "Pod", metadata: { name, namespace: "shop" }, spec });
  await vi.waitFor(async () => {
    const { status } = await plane.get(`/api/v1/namespaces/shop/pods/${name}`);
    expect(status.conditions?.[0].reason).toBe("Unschedulable");
  }, 30_000);
}

test.each([
  ["socket", [undefined]],
  ["http", ["slack", "worker"]],
] as const)("a slash command by %s reaches a real API server, and is explained in a thread", async (mode, roles) => {
  const slack = await startFakeSlack();
  onTestFinished(() => slack.close());
  for (const role of roles) {
    const kubeconfig = role === "slack" ? undefined : plane.kubeconfig;
    const env = role === "worker" ? { SLACK_BOT_TOKEN: undefined } : {};
    const bot = await startBot({ slack, mode, role, redis, kubeconfig, env });
    onTestFinished(async () => expect(await bot.stop()).toBe(0));
  }
  await createStuckPod(`web-${mode}`);

  await slack.command(`web-${mode} shop`);

  const parent = await slack.waitFor(() => slack.parents("C0GENERAL")[0], "the verdict");
  expect(textOf(parent)).toContain(`shop/web-${mode}`);
  expect(textOf(parent)).toContain("maintenance=true:NoSchedule");
  await slack.waitForMessage("kubectl taint node worker-1 maintenance:NoSchedule-", { threadTs: parent.ts });
  expect(slack.violations).toEqual([]);
});

test("a worker that knows only its own cluster's name answers a mention, and a forbidden read is explained", async () => {
  const slack = await startFakeSlack();
  onTestFinished(() => slack.close());
  const config = { clusters: { edge: { inCluster: true }, locked: { inCluster: true } } };
  const worker = { slack, redis, role: "worker", env: { SLACK_BOT_TOKEN: undefined } } as const;
  const bots = await Promise.all([
    startBot({ slack, redis, role: "slack", mode: "http", config }),
    startBot({ ...worker, clusters: ["edge"], kubeconfig: plane.kubeconfig }),
    startBot({ ...worker, clusters: ["locked"], kubeconfig: plane.writeKubeconfig({ token: plane.tokens.bot }) }),
  ]);
  for (const bot of bots) onTestFinished(() => bot.kill());
  await createStuckPod("web-edge");

  const mention = await slack.mention("web-edge");
  await slack.waitForMessage(/`edge`.*maintenance.*`locked` could not be searched/s, { threadTs: mention.ts });
  await slack.command("web-edge shop --cluster locked");
  await slack.waitForMessage(/`locked`.*forbids.*doctor/s);
  expect(slack.violations).toEqual([]);
});
