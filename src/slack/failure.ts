import { webApi } from "@slack/bolt";

/** Errors of the moment, and those of a token that an operator may yet replace. */
const PASSING = new Set([
  "internal_error",
  "fatal_error",
  "service_unavailable",
  "request_timeout",
  "team_added_to_org",
  "invalid_auth",
  "not_authed",
  "token_expired",
  "token_revoked",
  "account_inactive",
]);
const TOO_LONG = new Set(["msg_blocks_too_long", "msg_too_long", "invalid_blocks", "too_many_blocks"]);
const RATE_LIMITED = new Set(["ratelimited", "rate_limited"]);

/** What a failed call to Slack means for trying again. */
export class SlackFailure extends Error {
  constructor(
    readonly kind: "rate-limited" | "passing" | "too-long" | "lasting",
    readonly code: string,
    readonly retryAfterMs = 1000,
  ) {
    super(`Slack failed: ${code}`);
  }

  /** The same call may work later. */
  get isTemporary(): boolean {
    return this.kind === "passing" || this.kind === "rate-limited";
  }
}

export function rateLimited(retryAfterSeconds: unknown): SlackFailure {
  return new SlackFailure("rate-limited", "ratelimited", Math.max(Number(retryAfterSeconds) || 1, 1) * 1000);
}

export function failureOf(error: unknown): SlackFailure {
  if (error instanceof SlackFailure) return error;
  if (error instanceof webApi.WebAPIRateLimitedError) return rateLimited(error.retryAfter);
  if (error instanceof webApi.WebAPIHTTPError) return new SlackFailure("passing", `http_${error.statusCode}`);
  if (!(error instanceof webApi.WebAPIPlatformError)) return new SlackFailure("passing", "no_reply");
  const { error: code, response_metadata } = error.data;
  // A proxy's error page comes back in the place of a code.
  if (!/^\w{1,80}$/.test(code ?? "")) return new SlackFailure("passing", "bad_reply");
  if (RATE_LIMITED.has(code)) return rateLimited(response_metadata?.retryAfter);
  if (TOO_LONG.has(code)) return new SlackFailure("too-long", code);
  return new SlackFailure(PASSING.has(code) ? "passing" : "lasting", code);
}
