import type { Cause, State } from "../diagnosis/cause.js";
import { displayName, names, type Text } from "../diagnosis/text.js";
import { counted, formatDuration } from "../diagnosis/words.js";
import type { Diagnosis, PlacementGroup } from "../engine/diagnosis.js";
import type { ScanGroup, ScanResult } from "../lookup/answer.js";
import type { Remedy } from "../remedies/remedy.js";
import { inert } from "./output.js";
import { Pen } from "./pen.js";

const GROUPS_SHOWN = 12;
const NODES_NAMED = 3;
const WORKLOADS_NAMED = 5;
const REMEDIES_PER_GROUP = 2;

export interface TerminalOptions {
  readonly colour: boolean;
  readonly note?: Text;
}

function indent(lines: readonly string[], by = 2): string[] {
  return lines.map((line) => " ".repeat(by) + line);
}

function section(pen: Pen, title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? ["", pen.bold(title), ...indent(lines)] : [];
}

/** Each entry's later lines hang under its first. */
function listed(entries: readonly (readonly string[])[], markOf: (index: number) => string): string[] {
  return entries.flatMap(([first, ...rest], index) => [
    `${markOf(index)} ${first}`,
    ...indent(rest, markOf(index).length + 1),
  ]);
}

const numbered = (entries: readonly (readonly string[])[]): string[] => listed(entries, (index) => `${index + 1}.`);
const bulleted = (entries: readonly (readonly string[])[]): string[] => listed(entries, () => "-");

function waited(state: State, since: number | undefined, now: number): string {
  return state === "ok" || since === undefined ? "" : ` for ${formatDuration(now - since)}`;
}

function causeLines(pen: Pen, { message, evidence }: Cause): string[] {
  return [pen.say(message), ...(evidence?.length ? [pen.faint(pen.say(evidence))] : [])];
}

function remedyLines(pen: Pen, remedy: Remedy): string[] {
  const toCopy = [remedy.command, remedy.action === "manual" && remedy.yaml].flatMap((source) =>
    source ? indent(pen.block(source)) : [],
  );
  if (remedy.action !== "manual") {
    return [`${pen.say(remedy.title)} (${remedy.risk} risk)`, pen.say(remedy.message), ...toCopy];
  }
  return [`${pen.say(remedy.message)}${remedy.risk === "high" ? " (high risk)" : ""}`, ...toCopy];
}

function placementLines(pen: Pen, placement: readonly PlacementGroup[]): string[] {
  const shown = placement.slice(0, GROUPS_SHOWN).flatMap(({ nodes, blockers }) => {
    const named = names(
      nodes.map((name) => ({ kind: "Node", name })),
      NODES_NAMED,
    );
    const reasons = blockers.length > 0 ? blockers.map(({ message }) => [pen.say(message)]) : [["the pod fits"]];
    return [`${nodes.length} × ${pen.say([named])}`, ...indent(bulleted(reasons))];
  });
  const others = placement.slice(GROUPS_SHOWN).flatMap(({ nodes }) => nodes);
  return others.length > 0 ? [...shown, `${counted(others.length, "more node")}: --json lists them all.`] : shown;
}

function caveatSection(pen: Pen, caveats: readonly Text[]): string[] {
  return section(pen, "Bear in mind", bulleted(caveats.map((caveat) => [pen.say(caveat)])));
}

/** The first line is the verdict, and enough to act on. */
export function diagnosisText(diagnosis: Diagnosis, { colour, note }: TerminalOptions): string {
  const pen = new Pen(colour);
  const { subject, state, since, now, summary, chain, placement, remedies, findings, caveats } = diagnosis;
  const verdict = `${subject.kind} ${inert(displayName(subject))}, ${state}${waited(state, since, now)}:`;
  const nodeCount = placement.reduce((total, { nodes }) => total + nodes.length, 0);
  return [
    `${pen.state(state, verdict)} ${pen.say(summary)}`,
    ...(note ? [pen.say(note)] : []),
    ...section(pen, "Why", numbered(chain.map((cause) => causeLines(pen, cause)))),
    ...section(pen, `Nodes (${nodeCount})`, placementLines(pen, placement)),
    ...section(pen, "Also worth knowing", bulleted(findings.map((cause) => causeLines(pen, cause)))),
    ...section(pen, "What to do", numbered(remedies.map((remedy) => remedyLines(pen, remedy)))),
    ...caveatSection(pen, caveats),
    "",
  ].join("\n");
}

function groupLines(pen: Pen, group: ScanGroup, now: number): string[] {
  const { root, state, count, since, workloads, diagnosis } = group;
  const { kind, namespace, name } = diagnosis.subject;
  const title = state === "ok" ? "Worth knowing:" : `${count} ${state}${waited(state, since, now)}:`;
  const [message, ...evidence] = causeLines(pen, root);
  const more = `why-pending explain ${kind.toLowerCase()}/${name}${namespace ? ` -n ${namespace}` : ""}`;
  return [
    "",
    `${pen.state(state, title)} ${message}`,
    ...indent([
      ...evidence,
      `Affects ${pen.say([names(workloads, WORKLOADS_NAMED)])}.`,
      ...numbered(diagnosis.remedies.slice(0, REMEDIES_PER_GROUP).map((remedy) => remedyLines(pen, remedy))),
      pen.faint(`More: ${inert(more)}`),
    ]),
  ];
}

function scanHeadline(pen: Pen, { groups, moreGroups, counts, caveats }: ScanResult): string {
  const nothing = caveats.length > 0 ? "Nothing that could be checked is stuck" : "Nothing is stuck";
  const others = (["failing", "progressing"] as const).filter((state) => counts[state] > 0);
  const tally = [
    counts.stuck > 0 ? `${counts.stuck} stuck` : nothing,
    ...others.map((state) => `${counts[state]} ${state}`),
  ];
  const [first] = groups;
  const verdict = pen.state(first?.state ?? "ok", `${tally.join(", ")}.`);
  if (!first || first.state === "ok") return verdict;
  const total = groups.length + moreGroups;
  return `${verdict} ${total > 1 ? `The first of ${total} causes: ` : ""}${pen.say(first.root.message)}`;
}

export function scanText(scan: ScanResult, { colour }: TerminalOptions): string {
  const pen = new Pen(colour);
  const unlisted = `And ${counted(scan.moreGroups, "more cause")}: scan one namespace with -n, or use --json.`;
  return [
    scanHeadline(pen, scan),
    ...scan.groups.flatMap((group) => groupLines(pen, group, scan.now)),
    ...(scan.moreGroups > 0 ? ["", unlisted] : []),
    ...caveatSection(pen, scan.caveats),
    "",
  ].join("\n");
}
