/** What a `when` means for an action or a drain. edit/when.ts finds out which of its paths a change touches. */
import type { Handling } from './kinds/handling.ts';

/** Every path that a `when` of this handling names. */
export function pathsIn({ onChange = [], onRemove = [], drain = {} }: Handling = {}): string[] {
  return [...onChange, ...onRemove, drain].flatMap(({ when = [] }) => when);
}

/** Whether an action or a drain is due, in a change that leaves the `untouched` paths as they are. */
export function applies({ when }: { when?: readonly string[] }, untouched: readonly string[] = []): boolean {
  return !when || when.some((path) => !untouched.includes(path));
}
