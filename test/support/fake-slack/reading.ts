import type { Json, Posted, View } from "./workspace.js";

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

export function decodeEntities(mrkdwn: string): string {
  return mrkdwn.replace(/&(?:amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);
}

function wordsIn(value: Json): string[] {
  if (typeof value !== "object" || value === null) return [];
  if (value.type === "mrkdwn") return [decodeEntities(value.text)];
  return value.type === "plain_text" ? [value.text] : Object.values(value).flatMap(wordsIn);
}

type Surface = Pick<Posted | View, "blocks"> & { text?: string };

/** All the words of messages or views, with Slack's entities decoded. */
export function textOf(surfaces: Surface | readonly Surface[]): string {
  return [surfaces]
    .flat()
    .flatMap(({ text, blocks }) => [...(text ? [decodeEntities(text)] : []), ...wordsIn(blocks)])
    .join("\n");
}

/** Every interactive element, with the id of its block. */
export function elementsOf({ blocks }: Surface): Json[] {
  return blocks.flatMap((block, index) =>
    [...(block.type === "actions" ? block.elements : []), block.accessory, block.element]
      .filter(Boolean)
      .map((element) => ({ ...element, block_id: block.block_id ?? `block${index}` })),
  );
}

export function buttonsOf(surface: Surface): { action_id: string; value: string; text: string; confirm?: Json }[] {
  return elementsOf(surface)
    .filter(({ type }) => type === "button")
    .map(({ action_id, value, text, confirm }) => ({ action_id, value, text: text.text, confirm }));
}
