import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, closeSync, constants, openSync, readFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** A folder that the caller names is the only one searched, so that two versions are never mixed. */
export function findBinary(name: string, bin?: string): string {
  const folders = bin ? [bin] : [process.env.WHY_PENDING_TEST_BIN, ...(process.env.PATH ?? "").split(delimiter)];
  const found = folders.flatMap((folder) => (folder ? [resolve(folder, name)] : [])).find(isExecutable);
  if (found) return found;
  throw new Error(
    bin
      ? `${name} is not in ${bin}.`
      : `These tests need ${name}. Put it on PATH, or in the folder that WHY_PENDING_TEST_BIN names: see docs/contributing.md.`,
  );
}

export interface Daemon {
  readonly pid: number | undefined;
  /** Throws, with the end of the log, if it has exited. */
  assertRunning(): void;
  stop(): Promise<void>;
}

/** The shell kills the program when its input closes, which happens however the test process ends. */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-';

export function startDaemon(binary: string, flags: readonly string[], dir: string, name: string): Daemon {
  const logFile = join(dir, `${name}.log`);
  const log = openSync(logFile, "a");
  // Detached, it leads a process group of its own: `kill 0` reaches nothing else.
  const child = spawn("sh", ["-c", TETHER, name, binary, ...flags], {
    cwd: dir,
    detached: true,
    stdio: ["pipe", log, log],
  });
  closeSync(log);
  const exited = once(child, "exit");
  return {
    pid: child.pid,
    assertRunning() {
      if (child.exitCode === null && child.signalCode === null) return;
      throw new Error(`${name} exited:\n${readFileSync(logFile, "utf8").slice(-2000)}`);
    },
    async stop() {
      child.stdin?.destroy();
      await exited;
    },
  };
}
