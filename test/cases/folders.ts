import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Expectation } from "./expectation.js";

export const CASES_FOLDER = fileURLToPath(new URL("../fixtures/cases", import.meta.url));

export interface Case {
  readonly name: string;
  readonly clusterFile: string;
  readonly expected: Expectation;
}

export function readCases(): Case[] {
  const folders = readdirSync(CASES_FOLDER, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return folders.map(({ name }) => ({
    name,
    clusterFile: join(CASES_FOLDER, name, "cluster.json"),
    expected: JSON.parse(readFileSync(join(CASES_FOLDER, name, "expect.json"), "utf8")),
  }));
}
