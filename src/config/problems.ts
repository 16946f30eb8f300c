import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";

export class SettingsError extends Error {
  constructor(readonly problems: readonly string[]) {
    super(["The bot cannot start with these settings:", ...problems.map((problem) => `  - ${problem}`)].join("\n"));
  }
}

/** "Did you mean …?" where one choice is near, and else the choices. */
export function suggestion(typed: string, choices: readonly string[]): string {
  const folded = choices.map((choice) => choice.toLowerCase());
  const word = typed.toLowerCase().slice(0, 100);
  const nearest = closest(word, folded) ?? "";
  return distance(word, nearest) <= Math.max(2, nearest.length / 3)
    ? `Did you mean "${choices[folded.indexOf(nearest)]}"?`
    : `Use one of: ${choices.join(", ")}.`;
}

/** Words zod's issues for the person who wrote the file. */
export const friendlyIssue: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
    const known = Object.keys(issue.inst.shape);
    return issue.keys.map((key) => `"${key}" is not a setting. ${suggestion(key, known)}`).join(" ");
  }
  if (issue.code === "invalid_key") return issue.issues[0]?.message;
  if (issue.code === "invalid_type" && issue.input === undefined) return "is missing";
  if (issue.code === "invalid_type" && issue.input === null) return "is empty. Give it a value, or remove the line.";
  return undefined;
};

export function describeIssues(error: z.ZodError): string[] {
  return error.issues.map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message));
}
