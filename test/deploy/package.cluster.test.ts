import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { findBinary } from "../support/control-plane.js";
import { ROOT } from "./helm.js";
import { expectToWork, INSTALL_TIMEOUT, SAVED, shell } from "./installed.js";

const scratch = mkdtempSync(join(tmpdir(), "package-"));
const repository = join(scratch, "repository");
const url = `git+file://${repository}`;

beforeAll(async () => {
  const files = (await shell("git ls-files --cached --others --exclude-standard -- . ':!test'", ROOT)).split("\n");
  for (const file of files.filter((each) => existsSync(join(ROOT, each)))) {
    cpSync(join(ROOT, file), join(repository, file));
  }
  const identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgSign=false";
  await shell(`git init -q; git add .; git ${identity} commit -q --no-verify -m copy`, repository);
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

describe("the package", { timeout: INSTALL_TIMEOUT }, () => {
  it("installs in a project from a git URL", async () => {
    const project = join(scratch, "project");
    mkdirSync(project);
    await shell(`echo {} > package.json; npm install ${url}`, project);
    await expectToWork(join(project, "node_modules/.bin/why-pending"), project);
  });

  it("installs globally from npm pack of a git URL, and runs as a kubectl plugin", async () => {
    const prefix = join(scratch, "global");
    const env = { npm_config_prefix: prefix };
    await shell(`npm pack ${url}; npm install --global ./why-pending-*.tgz`, scratch, env);
    await expectToWork(join(prefix, "bin/why-pending"), scratch);
    const contents = readdirSync(join(prefix, "lib/node_modules/why-pending"));
    expect(contents).toEqual(expect.arrayContaining(["deploy", "dist"]));
    expect(contents).not.toContain("src");

    const onPath = `PATH="${prefix}/bin:$PATH"`;
    await shell(`${onPath}; ln -s why-pending "$(npm prefix --global)/bin/kubectl-why_pending"`, scratch, env);
    const plugin = `${onPath}; "${findBinary("kubectl")}" why-pending`;
    expect(await shell(`${plugin} scan --from "${SAVED.file}" || test $? = 1`, scratch)).toContain("maintenance");
    expect(await shell(`${plugin} --help`, scratch)).toContain("Usage: kubectl why-pending");
  });
});
