export type Labels = ReadonlyMap<string, string>;

export interface Requirement {
  readonly key: string;
  /** In, NotIn, Exists, DoesNotExist, Gt or Lt. Any other matches nothing. */
  readonly operator: string;
  readonly values: readonly string[];
}

/** Requirements that must all hold. An empty selector matches everything, and an absent one nothing. */
export type Selector = readonly Requirement[];

export interface NodeSelectorTerm {
  readonly expressions: readonly Requirement[];
  readonly fields: readonly Requirement[];
}

export function parseInt64(text: string | undefined): bigint | undefined {
  if (text === undefined || !/^[+-]?\d{1,63}$/.test(text)) return undefined;
  const value = BigInt(text);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

export function satisfies({ operator, values }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return values.length > 0 && (value === undefined || !values.includes(value));
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
    case "Lt": {
      const [actual, bound] = [parseInt64(value), parseInt64(values[0])];
      if (actual === undefined || bound === undefined || values.length !== 1) return false;
      return operator === "Gt" ? actual > bound : actual < bound;
    }
    default:
      return false;
  }
}

export function matchesSelector(selector: Selector | undefined, labels: Labels): boolean {
  return selector?.every((requirement) => satisfies(requirement, labels.get(requirement.key))) ?? false;
}

export function selectorOf(labels: Iterable<readonly [string, string]>): Selector {
  return Array.from(labels, ([key, value]) => ({ key, operator: "In", values: [value] }));
}

/** A requirement as `kubectl -l` spells it. */
export function formatRequirement({ key, operator, values }: Requirement): string {
  if (operator === "Exists") return key;
  if (operator === "DoesNotExist") return `!${key}`;
  if (operator === "Gt" || operator === "Lt") return `${key}${operator === "Gt" ? ">" : "<"}${values[0] ?? ""}`;
  if (values.length === 1) return `${key}${operator === "In" ? "=" : "!="}${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
}

export function formatSelector(selector: Selector): string {
  return selector.map(formatRequirement).join(",");
}
