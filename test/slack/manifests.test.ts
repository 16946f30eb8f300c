import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { MANIFEST_SCOPES } from "../support/fake-slack/index.js";

const [socket, http] = ["socket", "http"].map((mode) => parse(readFileSync(`deploy/slack/${mode}.yaml`, "utf8")));

const source = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => readFileSync(`src/${path}`, "utf8"))
  .join("\n")
  .replace(/\n\s*\./g, ".");

function found(pattern: RegExp): string[] {
  return [...new Set(Array.from(source.matchAll(pattern), ([, name]) => name))].sort();
}

/** From Slack's reference for each method and event. */
const SCOPES_OF: Record<string, string[]> = {
  "apps.connections.open": [],
  "auth.test": [],
  "chat.getPermalink": [],
  "chat.postEphemeral": ["chat:write"],
  "chat.postMessage": ["chat:write", "chat:write.public"],
  "chat.update": ["chat:write"],
  "conversations.info": ["channels:read", "groups:read"],
  "usergroups.users.list": ["usergroups:read"],
  "views.open": [],
  "views.publish": [],
  app_home_opened: [],
  app_mention: ["app_mentions:read"],
};

const events = found(/\bapp\.event\(\s*"(\w+)"/g);

test("the manifest asks for the scopes that the code needs, and no others", () => {
  const used = [...found(/client\.((?:\w+\.)+\w+)\(/gi), ...events];
  const needed = new Set(["commands", ...used.flatMap((name) => SCOPES_OF[name] ?? [`the scope of ${name}`])]);
  expect(new Set(socket.oauth_config.scopes.bot)).toEqual(needed);
  expect(new Set(MANIFEST_SCOPES)).toEqual(needed);
});

test("the manifest subscribes to the events that the code listens to, and no others", () => {
  expect(socket.settings.event_subscriptions.bot_events.toSorted()).toEqual(events);
});

test("the manifests differ only in how Slack reaches the bot", () => {
  const url = expect.stringMatching(/^https:\/\/[\w.-]+\/slack\/events$/);
  const { features, settings } = socket;
  expect(settings.socket_mode_enabled).toBe(true);
  expect(http).toEqual({
    ...socket,
    features: { ...features, slash_commands: [{ ...features.slash_commands[0], command: "/why-pending", url }] },
    settings: {
      ...settings,
      socket_mode_enabled: false,
      event_subscriptions: { ...settings.event_subscriptions, request_url: url },
      interactivity: { is_enabled: true, request_url: url, message_menu_options_url: url },
    },
  });
});
