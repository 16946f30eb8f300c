import { z } from "zod";

/** Where an object breaks its schema, without quoting the value. */
export function describeFault(error: unknown): string {
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  return issue ? `${z.core.toDotPath(issue.path) || "it"} is bad (${issue.message})` : "it is malformed";
}
