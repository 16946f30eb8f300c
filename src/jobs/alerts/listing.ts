import { type Interest, type Subscription, visibleSubscription } from "../../alerts/subscription.js";
import type { Request } from "../../bot/feature.js";
import { declaredRoutes, declaredSubscriptions } from "../../config/alerts.js";
import { code, text } from "../../diagnosis/text.js";
import { subscriptionsView, unsubscribedView } from "../../slack/alerts/subscription-views.js";
import { canSee } from "../../slack/audience.js";
import type { CommandOf } from "../../slack/grammar/command.js";
import type { Alerting } from "./alerting.js";

function visibleTo<Seen extends Interest>({ audience }: Request, all: readonly Seen[]): Seen[] {
  const mayUse = (cluster: string | undefined, namespace?: string): boolean =>
    audience.some(
      (grant) =>
        (cluster ?? grant.cluster) === grant.cluster &&
        (namespace === undefined || canSee(audience, grant.cluster)(namespace)),
    );
  return all.flatMap((each) => visibleSubscription(each, mayUse) ?? []);
}

async function subscriptionsHere({ platform, subscriptions }: Alerting, request: Request): Promise<Subscription[]> {
  const all = [...(await subscriptions.all()), ...declaredSubscriptions(platform.config.alerts)];
  return visibleTo(
    request,
    all.filter(({ channel }) => channel === request.channel),
  );
}

export async function listSubscriptions(alerting: Alerting, request: Request): Promise<void> {
  const here = await subscriptionsHere(alerting, request);
  const routes = declaredRoutes(alerting.platform.config.alerts).filter(({ channel, channelIds }) =>
    [channel, ...Object.values(channelIds)].includes(request.channel),
  );
  const hint = here.some(({ createdBy }) => createdBy)
    ? text`To stop one: ${code(`${request.slashCommand} unsubscribe ID`)}`
    : text`To add one: ${code(`${request.slashCommand} subscribe NAMESPACE --after 5m`)}`;
  await request.reply(subscriptionsView(here, visibleTo(request, routes), hint));
}

function chosenOf(here: readonly Subscription[], { id, all }: CommandOf<"unsubscribe">): Subscription[] {
  const removable = here.filter(({ createdBy }) => createdBy);
  if (all || id === undefined) return all || removable.length === 1 ? removable : [];
  // People also type the namespace that they subscribed to.
  return removable.filter((each) => each.id === id || (each.namespaces.length === 1 && each.namespaces[0] === id));
}

export async function unsubscribe(
  alerting: Alerting,
  command: CommandOf<"unsubscribe">,
  request: Request,
): Promise<void> {
  const { id, channel, user, responseUrl, slashCommand } = request;
  const here = await subscriptionsHere(alerting, request);
  const chosen = chosenOf(here, command);
  const declared = here.filter((each) => !each.createdBy && (command.id ?? each.id) === each.id);
  if (chosen.length > 0) {
    await alerting.subscriptions.remove(chosen);
    const posts = [{ key: `unsubscribed/${id}`, message: unsubscribedView(chosen, user, command.all ? declared : []) }];
    return alerting.platform.outbox.send({
      id,
      channel,
      posts,
      priority: "person",
      asker: { user, channel, responseUrl },
    });
  }
  const how = text`Name one, as in ${code(`${slashCommand} unsubscribe ${here[0]?.id}`)}, or say ${code("all")}.`;
  const isDeclared = declared.length > 0 && (command.id !== undefined || declared.length === here.length);
  const why =
    command.id === undefined ? how : text`There is no subscription ${code(command.id)} here. ${here.length > 0 && how}`;
  const reason = isDeclared ? text`A subscription from the config file can be removed only there.` : why;
  await request.reply(
    subscriptionsView(here, [], text`Nothing has changed. ${(here.length > 0 || command.id !== undefined) && reason}`),
  );
}
