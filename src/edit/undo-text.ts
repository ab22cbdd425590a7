/** Undo by bytes, which also brings back what values don't hold: comments, spacing and the order of keys. */
import { createHash } from 'node:crypto';
import type { Undo } from './editor.ts';
import { ParsedFile } from './file.ts';
import { pathId } from './fragment.ts';
import { attempt } from './refusal.ts';
import { chained, firstReaching, spliced, type Splice } from './splices.ts';
import type { Value } from './value.ts';

type Hunk = NonNullable<Undo['hunks']>[number];

const MAX_CONTEXT = 80;
/** How much of the text before and after a hunk must still match, strictest first. */
const CONTEXTS = [
  [MAX_CONTEXT, MAX_CONTEXT],
  [MAX_CONTEXT, 0],
  [0, MAX_CONTEXT],
  [24, 0],
  [0, 24],
  [8, 0],
  [0, 8],
  [0, 0],
] as const;
/** Each search may read the whole text. Hunks that aren't searched for go back by key. */
const MAX_SEARCHES = 500;

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** Stores the splices that lead from a merged text back to its original. */
export function hunksOf(text: string, back: readonly Splice[]): Hunk[] {
  return back.map(({ start, end, text: was }) => ({
    at: start,
    was,
    now: text.slice(start, end),
    lead: text.slice(Math.max(0, start - MAX_CONTEXT), start),
    tail: text.slice(end, end + MAX_CONTEXT),
  }));
}

/** The way back to the original, if nobody has written since. */
export function exactUndo(text: string, record: Undo): Splice[] | undefined {
  if (record.sha256 !== sha256(text)) return undefined;
  return record.hunks?.map(({ at, now, was }) => ({ start: at, end: at + now.length, text: was }));
}

/** A hunk that takes away no more than a comma. An edit by key may put that elsewhere. */
function isSlight({ now }: Hunk): boolean {
  return now === '' || now === ',';
}

/** What to look for around a hunk. One character on each side always counts, unless the hunk is whole lines. */
function* contextsOf(hunk: Hunk): Generator<[string, string]> {
  const lead = hunk.lead.replace(/^\ufeff/, '');
  const isLines = [lead, hunk.now, hunk.was].every((part) => part === '' || part.endsWith('\n'));
  for (const [before, after] of CONTEXTS) {
    const context: [string, string] = [
      lead.slice(-(before || 1)),
      hunk.tail.slice(0, after || (isLines ? 0 : 1)),
    ];
    const isLastResort = before + after === 0;
    if (
      isLastResort ? isLines || !isSlight(hunk) : /\S/.test(context.join('')) && context.join('').length > 2
    )
      yield context;
  }
}

/**
 * Finds the hunks in a text that others have edited, each as near as can be to where it was. Unless the match spans
 * lines, a hunk may take away text only where one of `byKey` would, and so never in a comment that looks the same.
 */
function relocated(text: string, hunks: readonly Hunk[], byKey: readonly Splice[]): Splice[] {
  const splices: Splice[] = [];
  let [shift, searches] = [0, 0];
  function fits(start: number, hunk: Hunk, wanted: string): boolean {
    if (start < (splices.at(-1)?.end ?? 0)) return false;
    if (isSlight(hunk) || wanted.split('\n').length > 3) return true;
    return (firstReaching(byKey, start)?.start ?? Infinity) <= start + hunk.now.length;
  }
  for (const hunk of hunks) {
    const expected = hunk.at + shift;
    for (const [lead, tail] of contextsOf(hunk)) {
      const [wanted, from] = [lead + hunk.now + tail, expected - lead.length];
      if (!text.startsWith(wanted, from) && searches++ >= MAX_SEARCHES) continue;
      const [start] = [text.indexOf(wanted, from), text.lastIndexOf(wanted, from)]
        .flatMap((found) =>
          found >= 0 && fits(found + lead.length, hunk, wanted) ? found + lead.length : [],
        )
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
  const byHunks = attempt(() => {
    const found = due.size > 0 ? relocated(file.text, hunks, file.unconfirmedSplices(value)) : [];
    if (found.length === 0) return undefined;
    const nearer = new ParsedFile(file.syntax, spliced(file.text, found));
    if (!file.differences(nearer.value, value).every((path) => due.has(pathId(path)))) return undefined;
    return chained(file.text, found, nearer.rewrite(value).splices);
  });
  return (byHunks.ok ? byHunks.value : undefined) ?? file.rewrite(value).splices;
}
