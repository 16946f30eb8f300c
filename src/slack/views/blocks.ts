import type { types } from "@slack/bolt";
import { clip, clipMrkdwn } from "./mrkdwn.js";

export type Block = types.KnownBlock;

/** Slack's limits on the parts of a block. */
export const MAX_SECTION = 3000;
const MAX_CONTEXT_TEXT = 2000;
const MAX_CONTEXT_ELEMENTS = 10;
const MAX_HEADER = 150;
const MAX_BUTTONS = 25;
const MAX_BUTTON_LABEL = 75;
const MAX_CONFIRM = { title: 100, text: 300, button: 30 };

/** Slack refuses a text object that is empty. */
const NOTHING = "–";

/** `verbatim` stops Slack from making links and mentions of what merely looks like them. */
function mrkdwnText(escaped: string, max: number): types.MrkdwnElement {
  return { type: "mrkdwn", text: clipMrkdwn(escaped, max) || NOTHING, verbatim: true };
}

export function plainText(raw: string, max: number): types.PlainTextElement {
  return { type: "plain_text", text: clip(raw, max) || NOTHING, emoji: false };
}

/** `expand` stops Slack from folding a risk, or half a command, behind "see more". */
export function section(escaped: string, accessory?: types.SectionBlock["accessory"]): Block {
  return { type: "section", text: mrkdwnText(escaped, MAX_SECTION), expand: true, ...(accessory && { accessory }) };
}

/** The lines, in as few sections as hold them. */
export function sections(lines: readonly string[]): Block[] {
  const texts: string[] = [];
  for (const line of lines) {
    const last = texts.at(-1);
    if (last !== undefined && last.length + line.length < MAX_SECTION) texts[texts.length - 1] = `${last}\n${line}`;
    else texts.push(line);
  }
  return texts.map((each) => section(each));
}

export function context(...escaped: string[]): Block {
  const elements = (escaped.length > 0 ? escaped : [NOTHING]).slice(0, MAX_CONTEXT_ELEMENTS);
  const max = Math.min(MAX_CONTEXT_TEXT, Math.floor(MAX_SECTION / elements.length));
  return { type: "context", elements: elements.map((each) => mrkdwnText(each, max)) };
}

export function header(raw: string): Block {
  return { type: "header", text: plainText(raw, MAX_HEADER) };
}

export function divider(): Block {
  return { type: "divider" };
}

export function actions(buttons: readonly types.Button[], blockId?: string): Block {
  return { type: "actions", elements: buttons.slice(0, MAX_BUTTONS), ...(blockId && { block_id: blockId }) };
}

export interface ButtonOptions {
  readonly actionId: string;
  readonly label: string;
  readonly value: string;
  readonly style?: "primary" | "danger";
  /** Slack's own dialog, in plain text. */
  readonly confirm?: {
    readonly title: string;
    readonly text: string;
    readonly confirm: string;
    readonly deny?: string;
  };
}

export function button({ actionId, label, value, style, confirm }: ButtonOptions): types.Button {
  return {
    type: "button",
    action_id: actionId,
    text: plainText(label, MAX_BUTTON_LABEL),
    value,
    ...(style && { style }),
    ...(confirm && {
      confirm: {
        title: plainText(confirm.title, MAX_CONFIRM.title),
        text: plainText(confirm.text, MAX_CONFIRM.text),
        confirm: plainText(confirm.confirm, MAX_CONFIRM.button),
        deny: plainText(confirm.deny ?? "Cancel", MAX_CONFIRM.button),
        ...(style && { style }),
      },
    }),
  };
}
