import { format } from "node:util";
import { type Logger as BoltLogger, LogLevel } from "@slack/bolt";
import type { Logger } from "pino";

/** Slack's libraries, in our log. Their debug lines hold whole payloads, and are dropped. */
export function boltLogger(log: Logger): BoltLogger {
  const ignore = (): void => {};
  return {
    debug: ignore,
    info: (...parts: unknown[]) => log.debug(format(...parts)),
    warn: (...parts: unknown[]) => log.warn(format(...parts)),
    error: (...parts: unknown[]) => log.error(format(...parts)),
    getLevel: () => LogLevel.INFO,
    setLevel: ignore,
    setName: ignore,
  };
}
