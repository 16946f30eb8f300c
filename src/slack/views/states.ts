import type { State } from "../../diagnosis/cause.js";

export const STATE_ICON: Readonly<Record<State, string>> = { stuck: "🔴", failing: "🟠", progressing: "🟡", ok: "🟢" };

/** Nothing waits, but there is something to know. */
export const FINDING_ICON = "🔵";
