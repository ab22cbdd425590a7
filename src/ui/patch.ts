/** The server sends only what has changed of a screen, and the page puts that into the one it has. Both are JSON. */
type Step = string | number;

/** Without a value, it removes the key. */
export type Edit = [path: Step[], value?: unknown];

type Branch = Record<Step, unknown>;

const isBranch = (value: unknown): value is Branch => typeof value === 'object' && value !== null;

function collect(before: unknown, after: unknown, path: Step[], edits: Edit[]): void {
  if (before === after) return;
  const whole: Edit = after === undefined ? [path] : [path, after];
  if (!isBranch(before) || !isBranch(after) || Array.isArray(before) !== Array.isArray(after))
    return void edits.push(whole);
  if (!Array.isArray(before) || !Array.isArray(after)) {
    for (const key in after)
      if (before[key] !== after[key]) collect(before[key], after[key], [...path, key], edits);
    for (const key in before) if (!(key in after) && before[key] !== undefined) edits.push([[...path, key]]);
    return;
  }
  if (after.length < before.length) return void edits.push(whole);
  const start = edits.length;
  after.forEach((item, i) => collect(before[i], item, [...path, i], edits));
  // As when an item came in at the front, and moved all the others.
  if (edits.length - start > after.length + 8) edits.splice(start, Infinity, whole);
}

export function editsBetween(before: unknown, after: unknown): Edit[] {
  const edits: Edit[] = [];
  collect(before, after, [], edits);
  return edits;
}

/** What no edit touches stays the very same object, by which the page knows what it needn't draw again. */
export function applyEdits<T>(value: T | undefined, edits: readonly Edit[]): T {
  const copies = new Set<unknown>();
  function set(parent: unknown, [step, ...rest]: Step[], next: unknown): unknown {
    if (step === undefined) return next;
    const copy = (
      copies.has(parent) ? parent : Array.isArray(parent) ? parent.slice() : { ...(parent as Branch) }
    ) as Branch;
    copies.add(copy);
    copy[step] = set(copy[step], rest, next);
    return copy;
  }
  return edits.reduce<unknown>((root, [path, next]) => set(root, path, next), value) as T;
}
