#!/usr/bin/env node
import { basename } from "node:path";
import { run } from "./program.js";

// A reader that has left, as `head` does, is no fault. Each write reports its own error.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

const isPlugin = basename(process.argv[1] ?? "").startsWith("kubectl-");
process.exit(await run(process.argv.slice(2), isPlugin ? "kubectl why-pending" : "why-pending"));
