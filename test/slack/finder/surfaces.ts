import type { FakeSlack, View, Who } from "../../support/fake-slack/index.js";

/** A busy machine can miss Slack's three seconds. The bot then offers a button, which this presses. */
export async function openPicker(slack: FakeSlack, who?: Who): Promise<View> {
  const opened = slack.views.length;
  let { responses } = await slack.command("", who);
  for (;;) {
    const outcome = await slack.waitFor(() => slack.views[opened] ?? responses[0], "the picker");
    if (!("ts" in outcome)) return outcome;
    ({ responses } = await slack.click(outcome, "picker-open", who));
  }
}

export async function openHome(slack: FakeSlack, user = "U0ASKER"): Promise<View> {
  const earlier = slack.home(user);
  await slack.openHome({ user });
  return slack.waitFor(() => slack.home(user) !== earlier && slack.home(user), "App Home");
}
