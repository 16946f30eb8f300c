const ENTITIES: Readonly<Record<string, string>> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

/** Undoes what Slack, a keyboard or a paste did to the characters that a person meant. */
export function asMeant(received: string): string {
  return (
    received
      .replace(/<[@!][^<>]*>/g, " ")
      // Slack links whatever looks like a host or an address, such as `app.kubernetes.io/name`.
      .replace(/<(?:#|https?:|mailto:|tel:)[^<>|]*\|([^<>]*)>/gi, "$1")
      .replace(/<(?:https?:\/\/|mailto:|tel:)([^<>|]*)>/gi, "$1")
      .replace(/&(?:amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity)
      .normalize("NFKC")
      .replace(/\p{Cf}/gu, "")
      .replace(/\\\r?\n|[`\p{Cc}]/gu, " ")
      .replace(/[“”„‟«»]/g, '"')
      .replace(/[‘’‚‛]/g, "'")
      .replace(/[—―]/g, "--")
      .replace(/[\p{Pd}−]/gu, "-")
  );
}

/** Quotes hold a word together, as in a shell. One that is never closed is ignored. */
const WORD = /(?:"[^"]*"|'[^']*'|\S)+/g;
const EMPHASISED = /^([*_~])(\S(?:.*\S)?)\1$/;

function withoutEmphasis(typed: string): string {
  return typed.replace(EMPHASISED, "$2");
}

export function splitWords(received: string): string[] {
  const words = withoutEmphasis(asMeant(received).trim()).match(WORD) ?? [];
  return words.map((word) => withoutEmphasis(word.replace(/["']/g, "").trim()));
}
