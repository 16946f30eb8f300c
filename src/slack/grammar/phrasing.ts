import { kindOf } from "../../lookup/target.js";

const KUBECTL = /^(?:kubectl|k|oc)$/i;
const KUBECTL_VERB = /^(?:describe|get|logs)$/i;
const READY_COLUMN = /^\d+\/\d+$/;
const QUESTION =
  /^(?:why (?:is|are)|what(?:['’]?s| is) (?:wrong|up) with) (?:the |my )?(.+?)(?: still)?(?: (?:pending|stuck|failing|waiting))?(?: in (\S+))?$/i;
const IN_NAMESPACE = /^(.+?) in (?:(?:namespace|ns) )?(\S+)$/i;

/** `kubectl describe pod web` asks about the pod, and `kubectl get pods` about them all. */
function fromKubectl(words: readonly string[]): readonly string[] | undefined {
  const [program = "", verb = "", ...rest] = words[0] === "$" ? words.slice(1) : words;
  if (!KUBECTL.test(program) || !KUBECTL_VERB.test(verb)) return undefined;
  return rest.length === 1 && kindOf(rest[0] ?? "") ? ["scan"] : ["explain", ...rest];
}

/** A row of `kubectl get pods`, which with `-A` begins with the namespace. */
function fromRow(words: readonly string[]): readonly string[] | undefined {
  const ready = words.findIndex((word) => READY_COLUMN.test(word));
  return ready === 1 || ready === 2 ? ["explain", ...words.slice(0, ready).reverse()] : undefined;
}

/** "why is web pending in shop?", or just "web in shop". */
function fromSentence(words: readonly string[]): readonly string[] | undefined {
  const sentence = words.join(" ");
  const [, subject, namespace] = QUESTION.exec(sentence) ?? IN_NAMESPACE.exec(sentence) ?? [];
  return subject === undefined ? undefined : [...subject.split(" "), ...(namespace ? [namespace] : [])];
}

function withoutPunctuation(word: string): string {
  return word.replace(/(?<![?!.,:;])[?!.,:;]+$/, "");
}

/** Turns the other ways in which people ask into the words of a command. */
export function plainWords(typed: readonly string[]): readonly string[] {
  if (typed.join("") === "?") return ["help"];
  // Someone who copies a whole example repeats the slash command.
  const afterCommand = /^\/[a-z-]*why-?pending/i.test(typed[0] ?? "") ? typed.slice(1) : typed;
  const words = afterCommand.map(withoutPunctuation).filter((word) => word !== "");
  return fromKubectl(words) ?? fromRow(words) ?? fromSentence(words) ?? words;
}
