import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect } from "node:net";
import { delimiter, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { waitUntil } from "../ops/waiting.js";
import type { EmbeddedServer } from "./memory-server.js";

const START_MS = 10_000;
const RESTART_AFTER_MS = 1000;

/** Becomes the server, and stops it when standard input closes, as it does even if the bot is killed outright. */
const TIED_TO_PARENT = 'exec 3<&0; (read _ <&3; kill $$) >/dev/null 2>&1 & exec "$@"';

interface LocalServerOptions {
  readonly binary: string;
  readonly folder: string;
  readonly socketPath: string;
  readonly durable: boolean;
  readonly log: Logger;
}

export function findRedisServer(env: NodeJS.ProcessEnv): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return ["redis-server", "valkey-server"]
    .flatMap((name) => folders.map((folder) => resolve(folder, name)))
    .find((path) => existsSync(path));
}

async function isListening(socketPath: string): Promise<boolean> {
  const socket = connect(socketPath);
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

function isRunning(server: ChildProcess): boolean {
  return server.exitCode === null && server.signalCode === null;
}

function spawnServer({ binary, folder, socketPath, durable }: LocalServerOptions): ChildProcess {
  const listen = ["--port", "0", "--unixsocket", socketPath, "--unixsocketperm", "700"];
  const store = ["--dir", folder, "--appendonly", durable ? "yes" : "no", "--save", "", "--loglevel", "warning"];
  // In its own process group, Ctrl-C does not stop it before the bot has finished its jobs.
  return spawn("/bin/sh", ["-c", TIED_TO_PARENT, "sh", binary, ...listen, ...store], {
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
    env: {},
  });
}

/** Runs redis-server on a private socket, and starts it again if it dies. */
export async function startLocalServer(options: LocalServerOptions): Promise<EmbeddedServer> {
  const { binary, folder, socketPath, log } = options;
  // The server of a bot that was just killed needs a moment to close its files.
  if (!(await waitUntil(async () => !(await isListening(socketPath)), START_MS / 2))) {
    throw new Error(`Another bot keeps its data in ${folder}. Stop it, or give both the same REDIS_URL.`);
  }
  let stopping = false;
  let lastWords = "";
  const launch = (): ChildProcess => {
    const child = spawnServer(options).on("error", (err) => log.error({ err }, "redis-server could not be run"));
    child.stdout?.on("data", (chunk) => {
      lastWords = `${lastWords}${chunk}`.slice(-500);
    });
    return child;
  };
  let server = launch();
  await waitUntil(async () => !isRunning(server) || isListening(socketPath), START_MS);
  if (!(await isListening(socketPath))) {
    server.kill();
    throw new Error(`${binary} did not start in ${folder}. Mend that, or set REDIS_URL. It said: ${lastWords.trim()}`);
  }
  const restart = async (): Promise<void> => {
    if (stopping) return;
    log.error({ lastWords }, "The bot's own redis-server stopped; starting it again");
    await sleep(RESTART_AFTER_MS);
    if (!stopping) server = launch().once("exit", restart);
  };
  server.once("exit", restart);
  return {
    async stop(): Promise<void> {
      stopping = true;
      if (isRunning(server) && server.kill()) await once(server, "exit");
    },
  };
}
