/** Whether two selectors could both match one node, existing or not. */
import { append } from '../api/maps.ts';
import { MAX_LABEL_VALUE_LENGTH } from '../api/name-forms.ts';
import { meets, type Requirement, type Selector } from './selector.ts';

const MAX_INT64 = 2n ** 63n - 1n;

/**
 * Values that could meet all the requirements on one key. If any value does, one of these does, and it comes
 * within one more step than there are listed values.
 */
function* valuesToTry(requirements: readonly Requirement[]): Generator<string | undefined> {
  yield undefined;
  let [low, high] = [0n, MAX_INT64];
  for (const requirement of requirements) {
    if (requirement.operator === 'DoesNotExist') return;
    if (requirement.operator === 'In') return yield* requirement.values;
    if (requirement.operator === 'Gt' && requirement.bound >= low) low = requirement.bound + 1n;
    if (requirement.operator === 'Lt' && requirement.bound <= high) high = requirement.bound - 1n;
  }
  // "6" and "06" are one number to > and <, but two values to != and notin.
  for (let width = 1; width <= MAX_LABEL_VALUE_LENGTH; width++) {
    for (let number = low; number <= high; number++) yield String(number).padStart(width, '0');
  }
}

function valueMeeting(requirements: readonly Requirement[]): { value: string | undefined } | undefined {
  for (const value of valuesToTry(requirements)) {
    if (requirements.every((requirement) => meets(requirement, value))) return { value };
  }
  return undefined;
}

/** The labels of a node that both selectors would match, or `undefined` when there can be no such node. */
export function overlap(a: Selector, b: Selector): Map<string, string> | undefined {
  const byKey = new Map<string, Requirement[]>();
  for (const requirement of [...a, ...b]) append(byKey, requirement.key, requirement);
  const labels = new Map<string, string>();
  for (const [key, requirements] of byKey) {
    const found = valueMeeting(requirements);
    if (!found) return undefined;
    if (found.value !== undefined) labels.set(key, found.value);
  }
  return labels;
}
