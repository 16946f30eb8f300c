import { setTimeout as sleep } from "node:timers/promises";

export const PATIENCE_MS = 45_000;

export type Probe<Value> = () => Value | undefined | false | Promise<Value | undefined | false>;

export async function poll<Value>(probe: Probe<Value>, what: () => string, timeoutMs = PATIENCE_MS): Promise<Value> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(10)) {
    const value = await probe();
    if (value !== undefined && value !== false) return value;
    if (Date.now() > deadline) throw new Error(`Waited ${timeoutMs} ms in vain for ${what()}`);
  }
}
