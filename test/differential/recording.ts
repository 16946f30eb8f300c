import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import type { Round } from "./compare.js";

export function record(folder: string, round: Round): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${round.seed}.json.gz`), gzipSync(JSON.stringify(round)));
}

export function recordedIn(folder: string): Round[] {
  return readdirSync(folder)
    .sort()
    .map((file) => JSON.parse(gunzipSync(readFileSync(join(folder, file))).toString()));
}
