import type { State } from "../diagnosis/cause.js";
import { render, type Text } from "../diagnosis/text.js";
import { inert, inertLines } from "./output.js";

const BOLD = 1;
const FAINT = 2;
const CYAN = 36;
const STATE_COLOURS: Record<State, number> = { ok: 32, progressing: 33, stuck: 31, failing: 31 };

/** Sets text for a terminal. Its own colours are the only escape codes that it lets through. */
export class Pen {
  constructor(private readonly colour: boolean) {}

  say(sentence: Text): string {
    return render(sentence, {
      plain: inert,
      code: (value) => (this.colour ? `\u001b[${CYAN}m${inert(value)}\u001b[39m` : `\`${inert(value)}\``),
      quote: (words) => `"${inert(words)}"`,
    });
  }

  /** A command or a manifest, to be copied. */
  block(source: string): string[] {
    return inertLines(source.trimEnd()).split("\n");
  }

  bold(words: string): string {
    return this.#paint(words, BOLD);
  }

  faint(words: string): string {
    return this.#paint(words, FAINT);
  }

  state(state: State, words: string): string {
    return this.#paint(words, BOLD, STATE_COLOURS[state]);
  }

  #paint(words: string, ...codes: number[]): string {
    return this.colour ? `\u001b[${codes.join(";")}m${words}\u001b[0m` : words;
  }
}
