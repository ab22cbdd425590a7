/** One cell for each node. It is one stop for the Tab key, and the arrow keys move within it. */
import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { byIdentity } from '../../../api/maps.ts';
import type { Cell, NodeMap } from '../../../views/screens/fleet.ts';
import { href } from '../route.ts';
import { number } from '../words.ts';
import { phaseName } from './states.tsx';

const HUES = 8;
/** Each size of cell, with the most nodes that it is for. Beyond those, cells are small. */
const SIZES = [
  ['tiles', 36],
  ['large', 600],
  ['medium', 2000],
] as const;

/** The target with most nodes is plain. Each other has a letter as well as a colour. */
export function winnerLook(winner: number | undefined): { class: string; 'data-letter'?: string } {
  if (winner === undefined) return { class: 'mark none' };
  if (winner === 0) return { class: 'mark hue-0' };
  return {
    class: `mark hue-${1 + ((winner - 1) % HUES)}`,
    'data-letter': String.fromCharCode(65 + ((winner - 1) % 26)),
  };
}

/** The nearest cell in the next row, above or below. */
function cellBeyond(cells: HTMLElement[], from: HTMLElement, direction: number): HTMLElement | undefined {
  const { x, y } = from.getBoundingClientRect();
  let [best, least] = [undefined as HTMLElement | undefined, Infinity];
  for (const cell of cells) {
    const box = cell.getBoundingClientRect();
    const [ahead, aside] = [(box.y - y) * direction, Math.abs(box.x - x)];
    if (ahead > 1 && ahead + 4 * aside < least) [best, least] = [cell, ahead + 4 * aside];
  }
  return best;
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  if (event.altKey || event.metaKey) return;
  const cells = [...event.currentTarget.querySelectorAll('a')];
  const from = event.target as HTMLAnchorElement;
  const moves: Record<string, (() => HTMLElement | undefined) | undefined> = {
    ArrowLeft: () => cells[cells.indexOf(from) - 1],
    ArrowRight: () => cells[cells.indexOf(from) + 1],
    ArrowUp: () => cellBeyond(cells, from, -1),
    ArrowDown: () => cellBeyond(cells, from, 1),
    Home: () => cells[0],
    End: () => cells.at(-1),
  };
  if (moves[event.key]) event.preventDefault();
  moves[event.key]?.()?.focus();
}

function Tip({ cell }: { cell: HTMLElement }): VNode {
  const { x, y, width } = cell.getBoundingClientRect();
  const side = x > innerWidth / 2 ? { right: `${innerWidth - x - width}px` } : { left: `${x}px` };
  return (
    <div class="tip" aria-hidden="true" style={{ ...side, top: `${y}px` }}>
      {cell.ariaLabel}
    </div>
  );
}

interface Props {
  map: NodeMap;
  byWinner: boolean;
}

export function MapCells({ map: { stream, targets, groups }, byWinner }: Props): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [pointed, setPointed] = useState<HTMLElement>();
  const count = groups.reduce((sum, { cells }) => sum + cells.length, 0);
  const size = SIZES.find(([, most]) => count <= most)?.[0] ?? 'small';
  // An unchanged cell gives the very same element, which Preact then passes over.
  const draw = useMemo(
    () =>
      byIdentity(({ node, phase, winner, gate }: Cell) => {
        const look = byWinner ? winnerLook(winner) : { class: `mark ${phase}` };
        const [state, target] = [gate ? `${phase} (${gate})` : phaseName(phase), targets[winner ?? -1]];
        const link = { href: href({ screen: 'node', node, stream }), tabIndex: -1 };
        if (size !== 'tiles')
          return (
            <a
              key={node}
              {...link}
              {...look}
              aria-label={[node, state, target].filter(Boolean).join(' · ')}
            />
          );
        return (
          <a key={node} {...link} class="tile">
            <span {...look} aria-hidden="true" />
            <strong>{node}</strong>
            <span class="muted">{[state, target].filter(Boolean).join(' · ')}</span>
          </a>
        );
      }),
    [stream, targets, byWinner, size],
  );
  const drawn = useMemo(
    () =>
      groups.map(({ title, cells }) => (
        <div key={title} class="group" style={{ '--cells': cells.length }}>
          <h3>
            {title} <span class="muted">{number(cells.length)}</span>
          </h3>
          <div class="cells">{cells.map(draw)}</div>
        </div>
      )),
    [groups, draw],
  );
  const tabStop = useRef<HTMLElement | null>(null);
  const makeTabStop = (cell: HTMLElement | null): void => {
    tabStop.current?.setAttribute('tabindex', '-1');
    (tabStop.current = cell)?.setAttribute('tabindex', '0');
  };
  useLayoutEffect(() =>
    makeTabStop(tabStop.current?.isConnected ? tabStop.current : (box.current?.querySelector('a') ?? null)),
  );
  const point = ({ target }: Event): void =>
    setPointed(target instanceof HTMLAnchorElement && target.ariaLabel ? target : undefined);
  const unpoint = (): void => setPointed(undefined);
  const focus = (event: FocusEvent): void => {
    makeTabStop(event.target as HTMLElement);
    point(event);
  };
  return (
    <div
      ref={box}
      class={`map ${size}`}
      role="group"
      aria-label="Nodes. The arrow keys move between them."
      onKeyDown={moveFocus}
      onMouseOver={point}
      onMouseLeave={unpoint}
      onFocusIn={focus}
      onFocusOut={unpoint}
    >
      {drawn}
      {pointed?.isConnected && <Tip cell={pointed} />}
    </div>
  );
}
