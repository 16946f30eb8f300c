export const EXIT = { fine: 0, stuck: 1, error: 2 } as const;

/** Controls, and the invisible characters that reorder or break a line. */
const UNSAFE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

function spelledOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** One line that can neither move a terminal's cursor nor pass for another line. */
export function inert(words: string): string {
  return words.replace(/[\r\n\t]+/g, " ").replace(UNSAFE, spelledOut);
}

/** Keeps the line breaks. In JSON, the result is the same value. */
export function inertLines(words: string): string {
  return words.replace(UNSAFE, (character) => (character === "\n" ? character : spelledOut(character)));
}

/** Resolves once the system has taken the text, so that exiting loses none of it. */
export function write(stream: NodeJS.WriteStream, words: string): Promise<void> {
  return new Promise((resolve, reject) => {
    stream.write(words, (error?: NodeJS.ErrnoException | null) => {
      if (error && error.code !== "EPIPE" && error.code !== "ERR_STREAM_DESTROYED") reject(error);
      else resolve();
    });
  });
}
