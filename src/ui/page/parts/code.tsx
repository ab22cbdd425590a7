/** Files and diffs. */
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../words.ts';

/** A file may have 1 MiB, and drawing all of that takes seconds. */
const FIRST_LINES = 400;

export function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

interface Props {
  lines: string[];
  draw: (line: string, index: number) => ComponentChildren;
  /** Lines that are shown wherever they are. */
  marked?: ReadonlyMap<number, unknown>;
}

export function Lines({ lines, draw, marked }: Props): VNode {
  const [isWhole, setWhole] = useState(false);
  const shown = [...lines.entries()].filter(([i]) => isWhole || i < FIRST_LINES || marked?.has(i));
  return (
    <>
      <div class="code">{shown.map(([i, line]) => draw(line, i))}</div>
      {shown.length < lines.length && (
        <button class="more" onClick={() => setWhole(true)}>
          Show {counted(lines.length - shown.length, 'more line')}
        </button>
      )}
    </>
  );
}

const KINDS = new Map([
  ['+', 'added'],
  ['-', 'removed'],
  [' ', 'same'],
  ['@', 'hunk'],
]);

export function Diff({ diff }: { diff: string }): VNode {
  const lines = linesOf(diff);
  const isHeader = (i: number): boolean =>
    lines[i]?.startsWith('--- ') === true &&
    lines[i + 1]?.startsWith('+++ ') === true &&
    lines[i + 2]?.startsWith('@@') === true;
  const draw = (line: string, i: number): ComponentChildren => {
    if (isHeader(i - 1)) return null;
    if (!isHeader(i)) return <div class={`line ${KINDS.get(line[0] ?? '') ?? 'title'}`}>{line}</div>;
    const [before, after] = [line.slice(4), lines[i + 1]?.slice(4) ?? ''];
    return <div class="line title">{(after === '/dev/null' ? before : after).slice(2)}</div>;
  };
  return <Lines lines={lines} draw={draw} />;
}
