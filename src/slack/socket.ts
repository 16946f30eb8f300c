import { setTimeout as sleep } from "node:timers/promises";
import type { SocketModeReceiver } from "@slack/bolt";
import type { Logger } from "pino";
import { SettingsError } from "../config/problems.js";
import { within } from "../ops/waiting.js";
import type { SlackApi } from "./api.js";
import { failureOf, type SlackFailure } from "./failure.js";

const CONNECT_MS = 15_000;
const MAX_PAUSE_MS = 5000;
const BAD_TOKEN = /auth|token|account_inactive|missing_scope/;

/**
 * Keeps a Socket Mode connection up. The client's pings notice a dead one. Its own reconnection is off, since it
 * waits five seconds first and gives up for good if the network is down at that moment.
 */
export class SocketKeeper {
  isConnected = false;
  #stopped = false;

  constructor(
    private readonly client: SocketModeReceiver["client"],
    private readonly slack: SlackApi,
    private readonly log: Logger,
  ) {
    client.on("disconnected", () => {
      if (!this.isConnected || this.#stopped) return;
      this.isConnected = false;
      log.warn("The Socket Mode connection closed; opening another");
      void this.#keepTrying();
    });
  }

  /** Rejects only if Slack refuses the token. Otherwise the tries go on. */
  async start(): Promise<void> {
    const failure = await this.#connect();
    if (failure && BAD_TOKEN.test(failure.code)) {
      throw new SettingsError([
        `Slack refused SLACK_APP_TOKEN (${failure.code}). Make an app-level token with the connections:write scope.`,
      ]);
    }
    if (failure) void this.#keepTrying();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.isConnected = false;
    await this.client.disconnect();
  }

  async #keepTrying(): Promise<void> {
    for (let pause = 100; !this.isConnected; ) {
      await sleep(pause, undefined, { ref: false });
      if (this.#stopped) return;
      const failure = await this.#connect();
      pause = failure?.kind === "rate-limited" ? failure.retryAfterMs : Math.min(pause * 2, MAX_PAUSE_MS);
    }
  }

  async #connect(): Promise<SlackFailure | undefined> {
    try {
      await this.slack.call("apps.connections.open", async () => {
        if (!(await within(CONNECT_MS, this.client.start()))) throw new Error("Slack sent no hello");
      });
      this.isConnected = true;
      this.log.info("Connected to Slack in Socket Mode");
      return undefined;
    } catch (error) {
      const failure = failureOf(error);
      this.log.error({ error: failure.code }, "Could not open a Socket Mode connection");
      await this.client.disconnect();
      return failure;
    }
  }
}
