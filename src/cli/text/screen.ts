import { stripVTControlCharacters } from 'node:util';
import { widthOf } from './layout.ts';
import { printLines } from './output.ts';

export const isLive = process.stdout.isTTY === true && process.env.TERM !== 'dumb';

/** Shows a text that keeps changing: in place on a terminal, and elsewhere once for each change. */
export class Screen {
  #text?: string;
  #rows = 0;

  show(lines: readonly string[]): void {
    const text = lines.join('\n');
    if (text === this.#text) return;
    this.#text = text;
    if (!isLive) return printLines(lines);
    if (this.#rows > 0) {
      process.stdout.moveCursor(0, -this.#rows);
      process.stdout.cursorTo(0);
      process.stdout.clearScreenDown();
    }
    const fitted = fit(lines);
    printLines(fitted);
    this.#rows = fitted.length;
  }
}

/** What wraps or scrolls can't be drawn over. */
function fit(lines: readonly string[]): string[] {
  const [columns, rows] = [process.stdout.columns || Infinity, (process.stdout.rows || Infinity) - 1];
  const kept = lines.length > rows ? [...lines.slice(0, rows - 1), '…'] : lines;
  return kept.map((line) =>
    widthOf(line) > columns ? `${stripVTControlCharacters(line).slice(0, columns - 1)}…` : line,
  );
}
