import { formatDuration } from "../../diagnosis/words.js";
import { section } from "../views/blocks.js";
import { type Message, message } from "../views/message.js";
import { bold, mrkdwn } from "../views/mrkdwn.js";
import { STATE_ICON } from "../views/states.js";
import { clusterTag } from "./phrases.js";

function titled(title: string, ...lines: string[]): Message {
  return message(`${title} ${lines[0]}`, [section([title, ...lines].join("\n"))]);
}

/** With no `problem`, the cluster has no worker to report one. */
export function lostView(cluster: string, problem: string | undefined): Message {
  return titled(
    `⚠️ ${bold("Cannot see cluster")} ${clusterTag(cluster)}`,
    problem ? mrkdwn([problem]) : "No worker is running for it. Check that its worker is up, and can reach Redis.",
    "Until it can be seen, no new alerts will come from it and open ones stay open. Silence does not mean that all is well.",
  );
}

export function regainedView(cluster: string, blindForMs: number): Message {
  return titled(
    `${STATE_ICON.ok} ${bold("Cluster")} ${clusterTag(cluster)} ${bold("is back")}`,
    `It was out of sight for ${formatDuration(blindForMs)}. Its alerts resume, and what became stuck meanwhile is reported.`,
  );
}
