import { decodeEntities } from "./reading.js";
import type { Json } from "./workspace.js";

type Shown = { blocks: readonly Json[] };

/** Slack's own markup for people, channels, dates and links, as a reader would see it. */
export function withoutSlackTags(mrkdwn: string): string {
  return mrkdwn.replace(/<[^<>|]*\|([^<>]*)>/g, "$1").replace(/<(?:!subteam\^|(?=[@#]))([^<>]*)>/g, "$1");
}

function textLines({ text }: Json): string[] {
  const indented = withoutSlackTags(text).replace(/```\n([^`]*(?:`{1,2}[^`]+)*)\n```/g, (_, snippet) =>
    snippet.replace(/^/gm, "    "),
  );
  return decodeEntities(indented).split("\n");
}

function blockLines(block: Json): string[] {
  const buttons = (elements: Json[]): string => elements.map(({ text }) => `[${text.text}]`).join(" ");
  if (block.type === "divider") return ["---"];
  if (block.type === "context") return block.elements.flatMap(textLines);
  if (block.type === "actions") return [buttons(block.elements)];
  return [...textLines(block.text), ...(block.accessory ? [buttons([block.accessory])] : [])];
}

/** A message and its replies as plain text, with each reply behind a bar. */
export function transcript(parent: Shown, replies: readonly Shown[] = []): string {
  const barred = ({ blocks }: Shown): string[] => [
    "",
    ...blocks.flatMap(blockLines).map((line) => `  │ ${line}`.trimEnd()),
  ];
  return [...parent.blocks.flatMap(blockLines), ...replies.flatMap(barred), ""].join("\n");
}
