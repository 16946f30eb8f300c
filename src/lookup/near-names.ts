import { distance } from "fastest-levenshtein";
import { compareText } from "../snapshot/object-ref.js";

const SUGGESTED_AT_MOST = 5;
const SHORTEST_FRAGMENT = 3;

/** Two letters the wrong way round are one slip, though they take two edits. */
function isSwapOf(written: string, real: string): boolean {
  if (written.length !== real.length) return false;
  const at = written.split("").findIndex((letter, index) => letter !== real[index]);
  return (
    at >= 0 && written[at] === real[at + 1] && written[at + 1] === real[at] && written.endsWith(real.slice(at + 2))
  );
}

/** Lower is nearer. A slip of the fingers comes before a name that was cut short, and that before a part of one. */
function remoteness(written: string, real: string): number {
  if (isSwapOf(written, real)) return 1;
  const allowed = Math.min(4, Math.floor(written.length / 4) + 1);
  const edits = Math.abs(written.length - real.length) > allowed ? allowed + 1 : distance(written, real);
  if (edits <= allowed && edits < written.length) return edits;
  if (written.length < SHORTEST_FRAGMENT) return Number.POSITIVE_INFINITY;
  if (real.startsWith(written)) return 10;
  if (real.includes(written)) return 11;
  return real.length >= SHORTEST_FRAGMENT && written.startsWith(`${real}-`) ? 12 : Number.POSITIVE_INFINITY;
}

/** The few whose names are most like what was written, the nearest first. */
export function nearest<Named extends { readonly name: string }>(written: string, all: readonly Named[]): Named[] {
  return all
    .map((each) => ({ each, score: remoteness(written, each.name) }))
    .filter(({ score }) => Number.isFinite(score))
    .sort(
      (a, b) => a.score - b.score || a.each.name.length - b.each.name.length || compareText(a.each.name, b.each.name),
    )
    .slice(0, SUGGESTED_AT_MOST)
    .map(({ each }) => each);
}
