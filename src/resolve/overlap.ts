/** Whether two selectors could both match one node, existing or not. */
import { groupBy } from '../api/maps.ts';
import { MAX_LABEL_VALUE_LENGTH } from '../api/name-forms.ts';
import { meets, type Requirement, type Selector } from './selector.ts';

type Bound = Extract<Requirement, { bound: bigint }>;

const MAX_INT64 = 2n ** 63n - 1n;

/** A value that meets all the requirements on one key, if there is any. `undefined` stands for a node without the label. */
function valueMeeting(requirements: readonly Requirement[]): { value: string | undefined } | undefined {
  if (requirements.every((requirement) => meets(requirement, undefined))) return { value: undefined };
  // The requirements are merged first, so that trying a value doesn't take longer the more of them there are.
  const [excluded, lists] = [new Set<string>(), [] as ReadonlySet<string>[]];
  let [above, below]: (Bound | undefined)[] = [];
  for (const requirement of requirements) {
    if (requirement.operator === 'DoesNotExist') return undefined;
    if (requirement.operator === 'In') lists.push(requirement.values);
    if (requirement.operator === 'NotIn') for (const value of requirement.values) excluded.add(value);
    if (requirement.operator === 'Gt' && requirement.bound >= (above?.bound ?? 0n)) above = requirement;
    if (requirement.operator === 'Lt' && requirement.bound <= (below?.bound ?? MAX_INT64))
      below = requirement;
  }
  for (const value of lists[0] ?? numbersBetween(above?.bound ?? -1n, below?.bound ?? MAX_INT64 + 1n)) {
    const isWithin = [above, below].every((bound) => !bound || meets(bound, value));
    if (isWithin && !excluded.has(value) && lists.every((list) => list.has(value))) return { value };
  }
  return undefined;
}

/** "6" and "06" are one number to > and <, but two values to != and notin. So this gives every spelling. */
function* numbersBetween(above: bigint, below: bigint): Generator<string> {
  for (let width = 1; width <= MAX_LABEL_VALUE_LENGTH; width++) {
    for (let number = above + 1n; number < below; number++) yield String(number).padStart(width, '0');
  }
}

/** The labels of a node that both selectors would match, or `undefined` when there can be no such node. */
export function overlap(a: Selector, b: Selector): Map<string, string> | undefined {
  const labels = new Map<string, string>();
  for (const [key, requirements] of groupBy([...a, ...b], ({ key }) => key)) {
    const found = valueMeeting(requirements);
    if (!found) return undefined;
    if (found.value !== undefined) labels.set(key, found.value);
  }
  return labels;
}
