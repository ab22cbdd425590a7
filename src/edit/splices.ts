/** Changes to a text, as ranges and what replaces them. */

export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** For `skip`. */
export const SPACES = /[ \t]*/y;

export function insert(at: number, text: string): Splice {
  return { start: at, end: at, text };
}

export function cut(start: number, end: number): Splice {
  return { start, end, text: '' };
}

export function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
}

/** Where the next line starts. */
export function lineEnd(text: string, offset: number): number {
  return text.indexOf('\n', offset) + 1 || text.length;
}

/** Where the line end starts, of the line that is followed by the one at `next`. */
export function contentEnd(text: string, next: number): number {
  return next - (text[next - 2] === '\r' ? 2 : 1);
}

/** Where the spaces and tabs before `offset` start. */
export function spaceBefore(text: string, offset: number): number {
  while (text[offset - 1] === ' ' || text[offset - 1] === '\t') offset--;
  return offset;
}

/** The indentation before `offset`, if nothing else is before it on its line. */
export function indentBefore(text: string, offset: number): string | undefined {
  const start = spaceBefore(text, offset);
  return start === 0 || text[start - 1] === '\n' ? text.slice(start, offset) : undefined;
}

/** Where the line before the one at `start` starts, if it matches. */
export function lineAbove(text: string, start: number, pattern: RegExp): number | undefined {
  if (start === 0) return undefined;
  const above = lineStart(text, start - 1);
  return pattern.test(text.slice(above, start)) ? above : undefined;
}

/** Where a match of a sticky pattern ends, or `offset` if there is none. */
export function skip(pattern: RegExp, text: string, offset: number): number {
  pattern.lastIndex = offset;
  return pattern.test(text) ? pattern.lastIndex : offset;
}

/** Sorts, and trims overlaps, as the functions below need. Insertions at one place keep their order. */
export function ordered(splices: readonly Splice[]): Splice[] {
  let reached = 0;
  return splices
    .toSorted((a, b) => a.start - b.start || a.end - b.end)
    .map(({ start, end, text }) => ({
      start: Math.max(start, reached),
      end: (reached = Math.max(end, reached)),
      text,
    }));
}

export function spliced(text: string, splices: readonly Splice[], from = 0, to = text.length): string {
  const parts = splices.map(
    (splice, i) => text.slice(splices[i - 1]?.end ?? from, splice.start) + splice.text,
  );
  return parts.join('') + text.slice(splices.at(-1)?.end ?? from, to);
}

/** The first splice that ends at `offset` or after it. */
export function firstReaching(splices: readonly Splice[], offset: number): Splice | undefined {
  let [low, high] = [0, splices.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((splices[middle] as Splice).end < offset) low = middle + 1;
    else high = middle;
  }
  return splices[low];
}

/** Given two ways to change `text`, the splices that turn the first's result into the second's. */
export function between(text: string, first: readonly Splice[], second: readonly Splice[]): Splice[] {
  const groups: { start: number; end: number; sides: [Splice[], Splice[]] }[] = [];
  const all = [...first.map((s) => [s, 0] as const), ...second.map((s) => [s, 1] as const)];
  for (const [splice, side] of all.sort(([a], [b]) => a.start - b.start)) {
    let group = groups.at(-1);
    if (!group || splice.start > group.end) groups.push((group = { ...splice, sides: [[], []] }));
    group.end = Math.max(group.end, splice.end);
    group.sides[side].push(splice);
  }
  let shift = 0;
  return groups.flatMap(({ start, end, sides }) => {
    const [from, to] = [spliced(text, sides[0], start, end), spliced(text, sides[1], start, end)];
    const at = start + shift;
    shift += from.length - (end - start);
    return from === to ? [] : { start: at, end: at + from.length, text: to };
  });
}

/** The splices that do to `text` what `first` and then `second` do. */
export function chained(text: string, first: readonly Splice[], second: readonly Splice[]): Splice[] {
  return between(spliced(text, first), between(text, first, []), second);
}
