import type { Advice } from "../../diagnosis/cause.js";
import type { Remedy } from "../../remedies/remedy.js";
import { MAX_SECTION, sections } from "./blocks.js";
import { type Message, message } from "./message.js";
import { bold, clipMrkdwn, codeBlock, mrkdwn } from "./mrkdwn.js";

const MAX_WORDS = 2000;
const HIGH_RISK = `⚠️ ${bold("high risk")}`;

/** Half a command could do harm, so what does not fit is not shown at all. */
function toCopy(snippet: string | undefined): string[] {
  if (!snippet) return [];
  const block = codeBlock(snippet);
  return [block.length <= MAX_SECTION ? block : "This is too long for Slack. `why-pending explain` prints it."];
}

export function adviceLines({ message: words, command, yaml, risk }: Advice): string[] {
  const warning = risk === "high" ? ` · ${HIGH_RISK}` : "";
  return [clipMrkdwn(mrkdwn(words), MAX_WORDS) + warning, ...toCopy(command), ...toCopy(yaml)];
}

/** A remedy in one line. */
export function remedyTitle(remedy: Remedy): string {
  if (remedy.action === "manual") return mrkdwn(remedy.message);
  return `${bold(mrkdwn(remedy.title))} · ${remedy.risk === "high" ? HIGH_RISK : "low risk"}`;
}

export function remedyLines(remedy: Remedy): string[] {
  if (remedy.action === "manual") return adviceLines(remedy);
  return [remedyTitle(remedy), clipMrkdwn(mrkdwn(remedy.message), MAX_WORDS), ...toCopy(remedy.command)];
}

/** One remedy, with room left for buttons. */
export function remedyView(remedy: Remedy): Message {
  return message(clipMrkdwn(remedyTitle(remedy), 400), sections(remedyLines(remedy)));
}
