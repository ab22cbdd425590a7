/** Lays text out for 80 columns. Everything that passes through here is made printable, and stays on its line. */
import { stripVTControlCharacters } from 'node:util';
import picocolors from 'picocolors';
import { linesOf, oneLine } from './terminal.ts';

export const WIDTH = 80;
export const FIELD_INDENT = 13;

export const colors = picocolors.createColors(
  process.stdout.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== 'dumb',
);

/** Colour goes on after the text is escaped and measured. */
export type Cell = string | { text: string; paint: (text: string) => string };

function show(cell: Cell): string {
  return typeof cell === 'string' ? oneLine(cell) : cell.paint(oneLine(cell.text));
}

export function widthOf(shown: string): number {
  return stripVTControlCharacters(shown).length;
}

/** Aligns columns. Those in `numeric` are flush right. */
export function table(rows: readonly (readonly Cell[])[], numeric: readonly number[] = []): string[] {
  const shown = rows.map((row) => row.map(show));
  const widths: number[] = [];
  for (const row of shown) row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, widthOf(cell))));
  const padded = (cell: string, i: number): string => {
    const gap = ' '.repeat((widths[i] ?? 0) - widthOf(cell));
    return numeric.includes(i) ? gap + cell : cell + gap;
  };
  return shown.map((row) => row.map(padded).join('  ').trimEnd());
}

/** Breaks text, at spaces unless told where. `first` starts the first line as it is, and `hang` indents the others. */
export function wrap(text: string, first = '', hang = widthOf(first), before = /(?= )/): string[] {
  const [start = '', ...pieces] = oneLine(text).split(before);
  const lines: string[] = [];
  let line = first + start;
  for (const piece of pieces) {
    if (widthOf(line) + piece.length <= WIDTH) line += piece;
    else {
      lines.push(line);
      line = ' '.repeat(hang) + piece.trimStart();
    }
  }
  return [...lines, line];
}

/** A message that may end in a command's output. Its further lines are indented, so that none can pass for ours. */
export function wrapLines(text: string, first = '', hang = widthOf(first)): string[] {
  const [head = '', ...rest] = linesOf(text);
  return [...wrap(head, first, hang), ...rest.flatMap((line) => wrap(line, ' '.repeat(hang + 2)))];
}

/** One row of a list of labelled texts. */
export function field(label: Cell, text: string, layOut: typeof wrapLines = wrap): string[] {
  const shown = show(label);
  return layOut(text, `  ${shown}${' '.repeat(Math.max(1, FIELD_INDENT - 2 - widthOf(shown)))}`);
}

/** Joins blocks of lines, with an empty line between each two. */
export function paragraphs(blocks: readonly (readonly string[])[]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, i) => (i > 0 ? ['', ...block] : block));
}
