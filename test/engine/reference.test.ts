import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { CAUSE_TITLES } from "../../src/diagnosis/codes.js";

it("the reference page has one line for each cause code", () => {
  const page = readFileSync(new URL("../../docs/causes.md", import.meta.url), "utf8");
  const rows = Array.from(page.matchAll(/^\| `([a-z-]+)` \|[^|]+\|[^|]+\|$/gm), ([, code]) => code);
  expect(rows.sort()).toEqual(Object.keys(CAUSE_TITLES).sort());
});
