import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseCommand } from "../../../src/slack/grammar/parse.js";

const examples = Array.from(readFileSync("docs/commands.md", "utf8").matchAll(/`\/why-pending([^`]*)`/g), ([, typed]) =>
  typed.replace(/[[\]]/g, ""),
);

test.each(examples)("the manual's example %j is understood", (typed) => {
  expect(parseCommand(typed)).toMatchObject({ ok: true });
});
