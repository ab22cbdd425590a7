/** Finds the few targets or policies that may be for a node, without trying thousands of others. */
import { getKey } from '../api/json.ts';
import { append } from '../api/maps.ts';
import type { NodeFacts } from '../api/node.ts';
import type { Selector } from './selector.ts';

/** The values that an item allows for a label. */
export interface Allowed {
  key: string;
  values: ReadonlySet<string>;
}

/** Stands for the node's name. No label has this key. */
export const NODE_NAME = '';
/** An index costs more than it saves for this few lookups, so until then every item is a candidate. */
const LOOKUPS_WITHOUT_INDEX = 16;

export function allowedBy(selector: Selector): Allowed[] {
  return selector.flatMap((requirement) => (requirement.operator === 'In' ? requirement : []));
}

/** Positions in the list of items, by label key and value. `anywhere` has the items that allow any value. */
interface Positions {
  byKey: Map<string, Map<string, number[]>>;
  anywhere: number[];
}

/** Files each item under one of its keys: the one that has the most values among all items, and so tells them apart. */
function positionsOf(items: readonly (readonly Allowed[])[]): Positions {
  const seen = new Map<string, Set<string>>();
  for (const { key, values } of items.flat()) {
    const all = seen.get(key) ?? new Set();
    for (const value of values) all.add(value);
    seen.set(key, all);
  }
  const variety = ({ key }: Allowed): number => seen.get(key)?.size ?? 0;
  const positions: Positions = { byKey: new Map(), anywhere: [] };
  for (const [position, allowed] of items.entries()) {
    const [best] = allowed.toSorted((a, b) => variety(b) - variety(a));
    if (!best) positions.anywhere.push(position);
    else {
      const byValue = positions.byKey.get(best.key) ?? new Map<string, number[]>();
      for (const value of best.values) append(byValue, value, position);
      positions.byKey.set(best.key, byValue);
    }
  }
  return positions;
}

/** Lookups give candidates in the items' order. The caller still has to test each one. */
export class NodeIndex<T> {
  readonly #items: readonly T[];
  readonly #allowedBy: (item: T) => readonly Allowed[];
  #positions?: Positions;
  #lookups = 0;

  constructor(items: readonly T[], allowedBy: (item: T) => readonly Allowed[]) {
    this.#items = items;
    this.#allowedBy = allowedBy;
  }

  forNode({ name, labels }: NodeFacts): readonly T[] {
    return this.#find((key) => {
      const value = key === NODE_NAME ? name : getKey(labels, key);
      return value === undefined ? [] : [value];
    });
  }

  /** The items that may share a node with `item`. */
  near(item: T): readonly T[] {
    const own = new Map(this.#allowedBy(item).map(({ key, values }) => [key, values]));
    return this.#find((key) => own.get(key));
  }

  /** `valuesOf` gives `undefined` for a key that may have any value. */
  #find(valuesOf: (key: string) => Iterable<string> | undefined): readonly T[] {
    if (this.#items.length <= 1 || ++this.#lookups <= LOOKUPS_WITHOUT_INDEX) return this.#items;
    const { byKey, anywhere } = (this.#positions ??= positionsOf(this.#items.map(this.#allowedBy)));
    const found = new Set(anywhere);
    for (const [key, byValue] of byKey) {
      for (const value of valuesOf(key) ?? byValue.keys())
        for (const position of byValue.get(value) ?? []) found.add(position);
    }
    return [...found].sort((a, b) => a - b).map((position) => this.#items[position] as T);
  }
}
