import type { AuditEntry, AuditEvent } from "../../approvals/audit.js";
import { describeEdit, editOf, nodeNames } from "../../approvals/change.js";
import { code, text } from "../../diagnosis/text.js";
import { counted } from "../../diagnosis/words.js";
import { type Audience, namespacesIn } from "../audience.js";
import { context, sections } from "../views/blocks.js";
import { type Message, message, notice } from "../views/message.js";
import { bold, clipMrkdwn, dateTime, mentionUser, mrkdwn } from "../views/mrkdwn.js";

export const LISTED_AT_MOST = 20;
const MAX_DETAIL = 160;
const NODES_NAMED_AT_MOST = 3;

/** The event's name, and how its users are introduced. */
const LABELS: Record<AuditEvent, readonly [string, string]> = {
  proposed: ["Proposed", "asked by"],
  approved: ["Approved", "by"],
  refused: ["Refused", "tried by"],
  dismissed: ["Dismissed", "by"],
  expired: ["Expired", "by"],
  stale: ["Stale", "approved by"],
  failed: ["Failed", "approved by"],
  writing: ["Writing", "approved by"],
  written: ["Written", "approved by"],
  verified: ["Verified", "approved by"],
  "still-waiting": ["Still waiting", "approved by"],
  reversed: ["Reversed", "by"],
  "undo-approved": ["Undo approved", "by"],
  undone: ["Undone", "approved by"],
  paused: ["Paused", "by"],
  resumed: ["Resumed", "by"],
};

/** Someone who is limited to namespaces sees what was done for their workloads, and to the cluster as a whole. */
export function isListed({ event, cluster, workloads = [] }: AuditEntry, audience: Audience): boolean {
  const namespaces = namespacesIn(audience, cluster);
  const isTheirs = workloads.length === 0 || workloads.some(({ namespace = "" }) => namespaces?.includes(namespace));
  return event !== "writing" && (namespaces === undefined || isTheirs);
}

function subjectOf({ change, attempt, event, until }: AuditEntry): string {
  if (until !== undefined) return `until ${dateTime(until)}`;
  if (!change) return attempt ?? "";
  const isUndo = attempt === "undo" || event === "undo-approved";
  const tense = event === "written" || event === "undone" ? "did" : "to";
  const words = describeEdit(
    editOf(change, isUndo ? "undo" : "apply"),
    nodeNames(change.nodes, NODES_NAMED_AT_MOST),
    tense,
  );
  return `${mrkdwn(words)}${event === "refused" ? ` (${attempt})` : ""}`;
}

function lineOf(entry: AuditEntry, audience: Audience): string {
  const [label, by] = LABELS[entry.event];
  const who = entry.users.length > 0 ? `, ${by} ${entry.users.map(mentionUser).join(" and ")}` : "";
  const subject = subjectOf(entry);
  // A detail can quote a cluster's own words, which may name anything.
  const detail = namespacesIn(audience, entry.cluster) === undefined && entry.detail;
  return [
    `${dateTime(entry.at)} · ${mrkdwn([code(entry.cluster)])} · ${bold(label)}${who}${subject && `: ${subject}`}.`,
    detail && clipMrkdwn(mrkdwn(detail), MAX_DETAIL),
  ]
    .filter(Boolean)
    .join(" ");
}

export function auditView(entries: readonly AuditEntry[], audience: Audience, retentionDays: number): Message {
  const kept = `Entries are kept for ${counted(retentionDays, "day")}.`;
  if (entries.length === 0) return notice(text`The audit record has nothing that you can see here. ${kept}`);
  const title = `Audit record: the last ${counted(entries.length, "entry", "entries")}, newest first`;
  const lines = entries.map((entry) => lineOf(entry, audience));
  return message(title, [...sections([bold(title), ...lines]), context(`${kept} The bot's log has each in full.`)]);
}
