import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { savedCluster, startBot } from "../support/bot.js";
import { startFakeSlack } from "../support/fake-slack/index.js";

export const INSTALL_TIMEOUT = 600_000;
export const SAVED = savedCluster("leftover-maintenance-taint");

/** `npm run` hands down settings and a PATH that lead back to the checkout, which a user's shell would not have. */
export async function shell(command: string, cwd: string, env = {}): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name));
  const PATH = process.env.PATH?.replace(/[^:]*node_modules[^:]*:/g, "");
  const quiet = { npm_config_audit: "false", npm_config_fund: "false", npm_config_prefer_offline: "true" };
  const options = { cwd, env: { ...Object.fromEntries(inherited), NODE_ENV: undefined, PATH, ...quiet, ...env } };
  return (await promisify(execFile)("sh", ["-ec", command], options)).stdout.trim();
}

/** The installed command explains a saved cluster, reads a kubeconfig, and answers in Slack. */
export async function expectToWork(main: string, folder: string): Promise<void> {
  const scan = await shell(`"${main}" scan --json --from "${SAVED.file}" || test $? = 1`, folder);
  expect(JSON.parse(scan).diagnoses[0].remedies[0].action).toBe("remove-taint");
  const lost = await shell(`"${main}" scan --kubeconfig "${join(folder, "none")}" 2>&1 || test $? = 2`, folder);
  expect(lost).toContain("does not exist");
  const slack = await startFakeSlack();
  const bot = await startBot({ slack, main, config: { clusters: { lab: SAVED } } });
  try {
    await slack.command("scan");
    await slack.waitForMessage(/maintenance/);
  } finally {
    await bot.stop();
    await slack.close();
  }
}
