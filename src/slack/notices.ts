import { suggestion } from "../config/problems.js";
import { code, type Text, text } from "../diagnosis/text.js";
import { type Message, notice } from "./views/message.js";

const INVITE = text`I am not in this channel. Invite me with ${code("/invite")}, and answers will be posted for everyone.`;

const WHY_NOT_POSTED: ReadonlyMap<string, Text> = new Map([
  ["not_in_channel", INVITE],
  ["channel_not_found", INVITE],
  ["is_archived", text`This channel is archived.`],
  ["shared_channel", text`This channel is shared with another organisation.`],
]);

export function cannotPostHere(error: string): Message {
  const why = WHY_NOT_POSTED.get(error) ?? text`Slack did not take my post in the channel (${code(error)}).`;
  return notice(text`Only you can see this. ${why}`);
}

export const ANSWERED_PRIVATELY = notice(
  text`Only you can see this, since I cannot tell whether this channel is shared with another organisation. If it is private, invite me with ${code("/invite")}. If I am in it, check my ${code("channels:read")} and ${code("groups:read")} scopes.`,
);

export const SHARED_CHANNEL = notice(
  text`This channel is shared with another organisation, so I say nothing about clusters here. Ask in another channel, or have the bot's operator set ${code("allowShared")} for this one.`,
);

export const NOTHING_VISIBLE = notice(
  text`The bot's access limits let you see no cluster from here. Ask in another channel, or ask the bot's operator.`,
);

export const REDIS_DOWN = notice(
  text`I cannot reach Redis, which holds my work, so I could not do that. Try again in a minute. If it lasts, the bot's operator should check Redis and ${code("REDIS_URL")}. ${code("why-pending explain")} in a terminal works without it.`,
);

export const RESTARTING = notice(
  text`The bot is restarting, and your question will not survive it. Ask again shortly.`,
);

export function tooManyRequests(perMinute: number): Message {
  return notice(text`Too many requests: the limit is ${perMinute} a minute for each person. Try again in a minute.`);
}

export function unknownCluster(typed: string, visible: readonly string[]): Message {
  return notice(text`There is no cluster ${code(typed)} that you can ask about here. ${suggestion(typed, visible)}`);
}

export function internalFault(id: string): Message {
  return notice(
    text`Something went wrong inside the bot. Try again. If it lasts, give its operator the id ${code(id)}, which finds the error in the log.`,
  );
}

export function noWorker(cluster: string): Text {
  return text`No worker is running for the cluster ${code(cluster)}. The bot's operator can start one with ${code(`why-pending serve --role worker --cluster ${cluster}`)}.`;
}
