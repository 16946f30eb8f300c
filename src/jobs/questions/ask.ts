import { setTimeout as sleep } from "node:timers/promises";
import type { Platform } from "../../bot/feature.js";
import { code, join, series, type Text, text } from "../../diagnosis/text.js";
import { formatDuration } from "../../diagnosis/words.js";
import { canSee } from "../../slack/audience.js";
import type { CommandOf } from "../../slack/grammar/command.js";
import { NOTHING_VISIBLE, noWorker, RESTARTING } from "../../slack/notices.js";
import type { Request } from "../../slack/request.js";
import { notice } from "../../slack/views/message.js";
import { ANSWER, isAnswered, LOCATE, QUESTION_LIFETIME_MS, type Question } from "./question.js";

type Asked = CommandOf<"explain"> | CommandOf<"scan">;

/** When an unanswered question is looked into: for a missing worker, for one that has just died, and for a slow one. */
const CHECKS_AT_MS = [1500, 7000, 15_000];

function questionOf(command: Asked, request: Request, clusters: readonly string[]): Question {
  const { id, user, channel, responseUrl, audience, threadTs, isPrivate, slashCommand, defaults } = request;
  const home = clusters.some((name) => canSee(audience, name)(defaults.namespace ?? ""))
    ? defaults.namespace
    : undefined;
  const about: Question["about"] =
    command.name === "explain"
      ? { command: "explain", target: command.target, preferredNamespace: home }
      : { command: "scan", namespace: command.namespace ?? (command.allNamespaces ? undefined : home) };
  const asker = { user, channel, responseUrl };
  return { id, askedAt: request.receivedAt, asker, audience, threadTs, isPrivate, slashCommand, about };
}

/** The Slack role's half of a question: it queues it, and speaks up if no worker does. */
export class Questions {
  readonly #open = new Map<Request, () => Promise<string[]>>();

  constructor(private readonly platform: Platform) {}

  async ask(command: Asked, request: Request): Promise<void> {
    const clusters = request.clusters(command.cluster);
    if (clusters.length === 0) return request.reply(NOTHING_VISIBLE);
    const question = questionOf(command, request, clusters);
    const asked = await this.#enqueue(question, clusters);
    request.log.info({ clusters: asked }, "Queued a question");
    const unanswered = async (): Promise<string[]> => {
      const answered = await Promise.all(asked.map((cluster) => isAnswered(this.platform.redis, question, cluster)));
      return asked.filter((_, index) => !answered[index]);
    };
    this.#open.set(request, unanswered);
    this.#followUp(request, unanswered)
      .catch((err) => request.log.error({ err }, "Could not follow a question up"))
      .finally(() => this.#open.delete(request));
  }

  /** Tells those who still wait that their question is about to be lost. */
  async abandon(): Promise<void> {
    const telling = [...this.#open].map(async ([request, unanswered]) => {
      if ((await unanswered()).length > 0) await request.reply(RESTARTING);
    });
    await Promise.allSettled(telling);
  }

  async #enqueue(question: Question, clusters: readonly string[]): Promise<readonly string[]> {
    const { jobs } = this.platform;
    const options = { id: question.id, jobId: question.id };
    if (clusters.length === 1 || question.about.command === "scan") {
      await Promise.all(clusters.map((cluster) => jobs.add(cluster, ANSWER, { question, unsearched: [] }, options)));
      return clusters;
    }
    const unserved = await this.#unserved(clusters);
    const absent = unserved.length < clusters.length ? unserved : [];
    const asked = clusters.filter((cluster) => !absent.includes(cluster));
    await Promise.all(asked.map((cluster) => jobs.add(cluster, LOCATE, { question, asked, absent }, options)));
    return asked;
  }

  async #unserved(clusters: readonly string[]): Promise<string[]> {
    const statuses = await Promise.all(clusters.map((cluster) => this.platform.workers.status(cluster)));
    return clusters.filter((_, index) => statuses[index]?.state === "absent");
  }

  /** In memory, since it must outlast Redis: a question is lost with a Redis that saves nothing. */
  async #followUp(request: Request, unanswered: () => Promise<string[]>): Promise<void> {
    const until = (ms: number): Promise<void> => sleep(request.receivedAt + ms - Date.now(), undefined, { ref: false });
    let hasSpoken = false;
    for (const at of CHECKS_AT_MS) {
      await until(at);
      const waiting = await unanswered().catch(() => undefined);
      if (waiting?.length === 0) return;
      const why = hasSpoken ? undefined : await this.#whyNoAnswer(waiting, at === CHECKS_AT_MS.at(-1));
      if (!why) continue;
      hasSpoken = true;
      await request.reply(notice(text`${why} I will keep trying for ${formatDuration(QUESTION_LIFETIME_MS)}.`));
    }
    await until(QUESTION_LIFETIME_MS);
    await this.#giveUp(request, await unanswered());
  }

  async #whyNoAnswer(waiting: readonly string[] | undefined, isLastCheck: boolean): Promise<Text | undefined> {
    const unserved = waiting && (await this.#unserved(waiting).catch(() => undefined));
    if (!waiting || !unserved) return text`I lost touch with Redis just after you asked.`;
    if (unserved.length > 0) return join(unserved.map(noWorker));
    if (!isLastCheck) return undefined;
    return text`There is no answer yet from ${series(waiting.map(code))}, whose worker may still be reading the cluster.`;
  }

  async #giveUp(request: Request, waiting: readonly string[]): Promise<void> {
    if (waiting.length === 0) return;
    await request.reply(notice(text`No answer came from ${series(waiting.map(code))}. Please ask again.`));
    for (const cluster of waiting) {
      await Promise.all([ANSWER, LOCATE].map((kind) => this.platform.jobs.remove(cluster, kind, request.id)));
    }
  }
}
