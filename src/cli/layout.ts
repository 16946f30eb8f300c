import { stripVTControlCharacters } from "node:util";

export interface Line {
  /** Its indentation, and any mark of a list. A wrapped line hangs under what follows it. */
  readonly lead: string;
  readonly words: string;
  /** Part of a command or a manifest, which a break would spoil. */
  readonly isForCopying?: boolean;
}

export function line(words: string): Line {
  return { lead: "", words };
}

export const BLANK = line("");

export function indent(lines: readonly Line[], by = 2): Line[] {
  return lines.map((each) => ({ ...each, lead: " ".repeat(by) + each.lead }));
}

function marked(mark: string, [first, ...rest]: readonly Line[]): Line[] {
  return first ? [{ ...first, lead: mark + first.lead }, ...indent(rest, mark.length)] : [];
}

export function bulleted(entries: readonly (readonly Line[])[]): Line[] {
  return entries.flatMap((entry) => marked("- ", entry));
}

/** One entry alone needs no number. */
export function numbered(entries: readonly (readonly Line[])[]): Line[] {
  return entries.flatMap((entry, index) => marked(entries.length > 1 ? `${index + 1}. ` : "", entry));
}

/** Breaks only between words, so that a name can still be copied. */
function wrap(words: string, width: number): string[] {
  const rows: string[][] = [];
  let used = 0;
  for (const word of words.split(" ")) {
    const { length } = stripVTControlCharacters(word);
    const row = rows.at(-1);
    const fits = row !== undefined && used + 1 + length <= width;
    if (fits) row.push(word);
    else rows.push([word]);
    used = fits ? used + 1 + length : length;
  }
  return rows.map((row) => row.join(" "));
}

/** With no width, as for a pipe, each sentence stays on one line. */
export function typeset(lines: readonly Line[], width?: number): string {
  const set = ({ lead, words, isForCopying }: Line): string => {
    const rows = width === undefined || isForCopying ? [words] : wrap(words, width - lead.length);
    return words ? `${lead}${rows.join(`\n${" ".repeat(lead.length)}`)}\n` : "\n";
  };
  return lines.map(set).join("");
}
