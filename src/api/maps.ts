/** Grouping, counting and remembering with maps. */

export function append<K, V>(groups: Map<K, V[]>, key: K, value: V): void {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<K, V>(values: Iterable<V>, keyOf: (value: V) => K): Map<K, V[]> {
  const groups = new Map<K, V[]>();
  for (const value of values) append(groups, keyOf(value), value);
  return groups;
}

export function increment<K>(counts: Map<K, number>, key: K): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** Remembers a pure function's result for as long as its argument lives. */
export function byIdentity<A extends object, R>(compute: (argument: A) => R): (argument: A) => R {
  const results = new WeakMap<A, R>();
  return (argument) => {
    let result = results.get(argument);
    if (result === undefined && !results.has(argument)) results.set(argument, (result = compute(argument)));
    return result as R;
  };
}

/**
 * Like `byIdentity`, but keeps every argument for as long as the returned function lives. Use it for what one plan
 * remembers of each node: thousands of new entries in a WeakMap make each collection of garbage slow.
 */
export function byKey<A, R extends object>(compute: (argument: A) => R): (argument: A) => R {
  const results = new Map<A, R>();
  return (argument) => {
    let result = results.get(argument);
    if (!result) results.set(argument, (result = compute(argument)));
    return result;
  };
}

const FIRST_SWEEP = 64;

/** Remembers each value for as long as something else holds it, so it needs no size and evicts nothing in use. */
export class WeakMemo<T extends object> {
  private readonly entries = new Map<string, WeakRef<T>>();
  private sweepAt = FIRST_SWEEP;

  get size(): number {
    return this.entries.size;
  }

  get(key: string): T | undefined {
    return this.entries.get(key)?.deref();
  }

  set(key: string, value: T): T {
    if (this.entries.size >= this.sweepAt) this.sweep();
    this.entries.set(key, new WeakRef(value));
    return value;
  }

  /** Runs each time the keys have doubled, which costs a constant per entry. */
  private sweep(): void {
    for (const [key, ref] of this.entries) if (!ref.deref()) this.entries.delete(key);
    this.sweepAt = Math.max(FIRST_SWEEP, 2 * this.entries.size);
  }
}
