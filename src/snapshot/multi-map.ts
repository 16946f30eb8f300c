const NONE: ReadonlySet<never> = new Set();

/** An index from a key to a set. It forgets a key with its last value, so churn leaves nothing behind. */
export class MultiMap<Key, Value> {
  readonly #sets = new Map<Key, Set<Value>>();

  get size(): number {
    return this.#sets.size;
  }

  get(key: Key): ReadonlySet<Value> {
    return this.#sets.get(key) ?? NONE;
  }

  entries(): IterableIterator<[Key, ReadonlySet<Value>]> {
    return this.#sets.entries();
  }

  /** Adds the value under the key, or takes it away. */
  mark(key: Key, value: Value, present: boolean): void {
    const set = this.#sets.get(key);
    if (present) this.#sets.set(key, (set ?? new Set<Value>()).add(value));
    else if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }
}

export function groupBy<Key, Value>(
  values: Iterable<Value>,
  keyOf: (value: Value) => Key,
): Map<Key, [Value, ...Value[]]> {
  const groups = new Map<Key, [Value, ...Value[]]>();
  for (const value of values) {
    const key = keyOf(value);
    const group = groups.get(key);
    if (group) group.push(value);
    else groups.set(key, [value]);
  }
  return groups;
}
