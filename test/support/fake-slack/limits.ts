import { z } from "zod";
import type { Json } from "./workspace.js";

/** Block Kit as Slack documents it, for the blocks and elements that the bot may use. */
const plainText = (max: number) =>
  z.strictObject({ type: z.literal("plain_text"), text: z.string().min(1).max(max), emoji: z.boolean().optional() });

/** Stricter than Slack: without `verbatim`, a cluster's words could become a link or a mention. */
const mrkdwn = (max: number) =>
  z.strictObject({ type: z.literal("mrkdwn"), text: z.string().min(1).max(max), verbatim: z.literal(true) });

const anyText = (max: number) => z.discriminatedUnion("type", [plainText(max), mrkdwn(max)]);
const id = z.string().min(1).max(255).optional();
const style = z.enum(["primary", "danger"]).optional();

const option = z.strictObject({
  text: plainText(75),
  value: z.string().min(1).max(75),
  description: plainText(75).optional(),
});

const interactive = {
  action_id: id,
  confirm: z
    .strictObject({ title: plainText(100), text: anyText(300), confirm: plainText(30), deny: plainText(30), style })
    .optional(),
};
const select = {
  ...interactive,
  placeholder: plainText(150).optional(),
  initial_option: option.optional(),
  focus_on_load: z.boolean().optional(),
};

const element = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("button"),
    ...interactive,
    text: plainText(75),
    value: z.string().min(1).max(2000).optional(),
    url: z.url().max(3000).optional(),
    style,
  }),
  z.strictObject({ type: z.literal("overflow"), ...interactive, options: z.array(option).min(1).max(5) }),
  z.strictObject({ type: z.literal("static_select"), ...select, options: z.array(option).min(1).max(100) }),
  z.strictObject({ type: z.literal("external_select"), ...select, min_query_length: z.int().min(0).optional() }),
]);

const block = z.discriminatedUnion("type", [
  z
    .strictObject({
      type: z.literal("section"),
      block_id: id,
      text: anyText(3000).optional(),
      fields: z.array(anyText(2000)).min(1).max(10).optional(),
      accessory: element.optional(),
      expand: z.boolean().optional(),
    })
    .refine(({ text, fields }) => text ?? fields, "needs text or fields"),
  z.strictObject({ type: z.literal("header"), block_id: id, text: plainText(150) }),
  z.strictObject({ type: z.literal("divider"), block_id: id }),
  z.strictObject({ type: z.literal("context"), block_id: id, elements: z.array(anyText(3000)).min(1).max(10) }),
  z.strictObject({
    type: z.literal("actions"),
    block_id: id,
    elements: z
      .array(element)
      .min(1)
      .max(25)
      .refine((elements) => allDiffer(elements.map((each) => each.action_id)), "repeats an action_id"),
  }),
  z.strictObject({
    type: z.literal("input"),
    block_id: id,
    label: plainText(2000),
    hint: plainText(2000).optional(),
    optional: z.boolean().optional(),
    element,
  }),
]);

function allDiffer(ids: readonly (string | undefined)[]): boolean {
  const given = ids.filter(Boolean);
  return new Set(given).size === given.length;
}

const blocks = (max: number) =>
  z
    .array(block)
    .max(max)
    .refine((all) => allDiffer(all.map((each) => each.block_id)), "repeats a block_id");

const MAX_MESSAGE_JSON = 10_000;

const message = z
  .object({ text: z.string().min(1).max(4000), blocks: blocks(50).optional() })
  .refine(
    (whole) => JSON.stringify(whole).length <= MAX_MESSAGE_JSON,
    `is over ${MAX_MESSAGE_JSON} characters of JSON`,
  );

const surface = { blocks: blocks(100), callback_id: id, private_metadata: z.string().max(3000).optional() };

const view = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("home"), ...surface }),
  z
    .strictObject({
      type: z.literal("modal"),
      ...surface,
      title: plainText(24),
      submit: plainText(24).optional(),
      close: plainText(24).optional(),
    })
    .refine(
      (modal) => modal.submit ?? modal.blocks.every(({ type }) => type !== "input"),
      "has an input but no submit",
    ),
]);

const suggestions = z.union([
  z.strictObject({ options: z.array(option).max(100) }),
  z.strictObject({
    option_groups: z.array(z.strictObject({ label: plainText(75), options: z.array(option).min(1).max(100) })).max(100),
  }),
]);

function faultsBy(schema: z.ZodType): (value: Json) => string[] {
  return (value) =>
    schema.safeParse(value).error?.issues.map((issue) => `${issue.path.join(".")} ${issue.message}`) ?? [];
}

export const messageFaults = faultsBy(message);
export const viewFaults = faultsBy(view);
export const suggestionFaults = faultsBy(suggestions);
