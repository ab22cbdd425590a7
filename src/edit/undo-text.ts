/** Undo by bytes, which also brings back what values don't hold: comments, spacing and the order of keys. */
import { createHash } from 'node:crypto';
import type { Undo } from './editor.ts';
import { ParsedFile } from './file.ts';
import { pathId } from './fragment.ts';
import { attempt } from './refusal.ts';
import { chained, spliced, type Splice } from './splices.ts';
import type { Value } from './value.ts';

type Hunk = NonNullable<Undo['hunks']>[number];

const MAX_CONTEXT = 80;
/** Each search may read the whole text. Hunks that aren't searched for go back by key. */
const MAX_SEARCHES = 200;

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** Stores the splices that lead from a merged text back to its original. */
export function hunksOf(text: string, back: readonly Splice[]): Hunk[] {
  return back.map(({ start, end, text: was }) => {
    const before = text.slice(Math.max(0, start - MAX_CONTEXT), start);
    const after = text.slice(end, end + MAX_CONTEXT);
    const lead = before.slice(before.slice(0, -1).lastIndexOf('\n') + 1);
    const tail = after.slice(0, after.indexOf('\n') + 1 || undefined);
    return { at: start, was, now: text.slice(start, end), lead, tail };
  });
}

/** The way back to the original, if nobody has written since. */
export function exactUndo(text: string, record: Undo): Splice[] | undefined {
  if (record.sha256 !== sha256(text)) return undefined;
  return record.hunks?.map(({ at, now, was }) => ({ start: at, end: at + now.length, text: was }));
}

/** The text that must surround a hunk, strictest first. A hunk of whole lines needs only one of its neighbours. */
function contextsOf({ lead, now, was, tail }: Hunk): [string, string][] {
  const isLines = /(^|\n)$/.test(lead) && /(^|\n)$/.test(now) && /(^|\n)$/.test(was);
  const contexts: [string, string][] = [[lead, tail]];
  if (isLines && lead) contexts.push([lead, '']);
  if (isLines && tail) contexts.push([lead.slice(-1), tail]);
  return contexts;
}

/** Finds the hunks in a text that others have edited, each as near as can be to where it was. */
function relocated(text: string, hunks: readonly Hunk[]): Splice[] {
  const splices: Splice[] = [];
  let [shift, searches] = [0, 0];
  for (const hunk of hunks) {
    const expected = hunk.at + shift;
    for (const [lead, tail] of contextsOf(hunk)) {
      const [wanted, from] = [lead + hunk.now + tail, expected - lead.length];
      if (!text.startsWith(wanted, from) && searches++ >= MAX_SEARCHES) continue;
      const [start] = [text.indexOf(wanted, from), text.lastIndexOf(wanted, from)]
        .flatMap((found) => (found < 0 ? [] : found + lead.length))
        .filter((found) => found >= (splices.at(-1)?.end ?? 0))
        .sort((a, b) => Math.abs(a - expected) - Math.abs(b - expected));
      if (start === undefined) continue;
      splices.push({ start, end: start + hunk.now.length, text: hunk.was });
      shift = start - hunk.at;
      break;
    }
  }
  return splices;
}

/**
 * Gives an edited file the value that it has without our keys. The hunks that are still there go back first, unless
 * they would touch a key that must stay. Keys that are left are edited.
 */
export function undoAmongOthers(file: ParsedFile, value: Value, { hunks = [] }: Undo): Splice[] {
  const due = new Set(file.differences(file.value, value).map(pathId));
  const found = due.size > 0 ? relocated(file.text, hunks) : [];
  const byHunks = attempt(() => {
    if (found.length === 0) return undefined;
    const nearer = new ParsedFile(file.syntax, spliced(file.text, found));
    if (!file.differences(nearer.value, value).every((path) => due.has(pathId(path)))) return undefined;
    return chained(file.text, found, nearer.rewrite(value).splices);
  });
  return (byHunks.ok ? byHunks.value : undefined) ?? file.rewrite(value).splices;
}
