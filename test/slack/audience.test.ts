import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/config.js";
import { audienceOf, canSee, seesCluster } from "../../src/slack/audience.js";

const config = parseConfig({
  clusters: { prod: {}, lab: {} },
  channels: { C0SHOP: { namespaces: ["shop", "web"] }, C0NONE: { clusters: [] } },
  users: { U0WEB: { clusters: ["lab"], namespaces: ["web", "data"] }, U0DATA: { namespaces: ["data"] } },
});

test("with no limit, everything is seen", () => {
  expect(audienceOf(config, { channel: "C0ANY", user: "U0ANY" })).toEqual([{ cluster: "prod" }, { cluster: "lab" }]);
});

test("only what both the channel and the user may see is seen", () => {
  const audience = audienceOf(config, { channel: "C0SHOP", user: "U0WEB" });
  expect(["shop", "web", "data"].filter(canSee(audience, "lab"))).toEqual(["web"]);
  expect(seesCluster(audience, "prod")).toBe(false);
  expect(canSee(audience, "prod")("web")).toBe(false);
});

test("limits with nothing in common, or an empty one, show nothing and not everything", () => {
  expect(audienceOf(config, { channel: "C0SHOP", user: "U0DATA" })).toEqual([]);
  expect(audienceOf(config, { channel: "C0NONE" })).toEqual([]);
});
