import type { Server } from "node:http";
import { App, HTTPReceiver, type Receiver, SocketModeReceiver } from "@slack/bolt";
import type { Logger } from "pino";
import type { Settings } from "../config/settings.js";
import { cannotListen } from "../ops/server.js";
import { clientOptions, type SlackApi } from "./api.js";
import { boltLogger } from "./bolt-logger.js";
import { SocketKeeper } from "./socket.js";

/** The way by which Slack reaches the bot. */
export interface Inlet {
  readonly isConnected: boolean;
  start(): Promise<void>;
  stop(): Promise<void>;
}

function socketInlet(appToken: string, slack: SlackApi, log: Logger): [Receiver, Inlet] {
  const receiver = new SocketModeReceiver({
    appToken,
    logger: boltLogger(log),
    autoReconnectEnabled: false,
    installerOptions: { clientOptions: clientOptions(slack.apiUrl, log) },
  });
  return [receiver, new SocketKeeper(receiver.client, slack, log)];
}

function httpInlet({ host, slack: { port, signingSecret = "" } }: Settings, log: Logger): [Receiver, Inlet] {
  const receiver = new HTTPReceiver({ signingSecret, logger: boltLogger(log) });
  let server: Server | undefined;
  const inlet: Inlet = {
    get isConnected(): boolean {
      return server?.listening ?? false;
    },
    async start(): Promise<void> {
      server = (await receiver.start({ host, port }).catch((error) => {
        throw cannotListen("PORT", port, error);
      })) as Server;
      log.info({ address: server.address() }, "Listening for Slack at /slack/events");
    },
    async stop(): Promise<void> {
      if (server) await receiver.stop();
    },
  };
  return [receiver, inlet];
}

export function createSlackApp(settings: Settings, slack: SlackApi, log: Logger): { app: App; inlet: Inlet } {
  const { appToken, botToken, apiUrl } = settings.slack;
  const [receiver, inlet] = appToken ? socketInlet(appToken, slack, log) : httpInlet(settings, log);
  const app = new App({
    receiver,
    logger: boltLogger(log),
    clientOptions: clientOptions(apiUrl, log),
    convoStore: false,
    // Given a token, Bolt would look the bot up once, and fail every request for good if Slack were down just then.
    authorize: async () => {
      if (!slack.knownIdentity) slack.identity().catch(() => undefined);
      return { botToken, botUserId: slack.knownIdentity?.botUserId };
    },
  });
  app.error(async (error) => log.error({ err: error.original ?? error }, "A Slack listener failed"));
  return { app, inlet };
}
