import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Frame } from '../frames.ts';
import type { Screen } from '../viewer.ts';
import { Mark } from './parts/states.tsx';
import { go, href, type Route } from './route.ts';

const FRESHNESS_MARKS = { Live: 'ready', Connecting: 'waiting', 'Not live': 'failed' } as const;

function streamOf(view: Screen | undefined): string | undefined {
  if (view?.screen === 'fleet') return view.map?.stream;
  if (view?.screen === 'stream') return view.row.name;
  return view?.screen === 'node' ? view.stream?.name : undefined;
}

/** It narrows the map as one types. Enter opens the node of that name, or the only one that is left. */
function Search({ route, view }: { route: Route; view?: Screen }): VNode {
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      box.current?.focus();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
  useLayoutEffect(() => {
    // While one types, the URL may be a key behind.
    if (box.current && (document.activeElement !== box.current || !route.q))
      box.current.value = route.q ?? '';
  }, [route.q]);
  const stream = streamOf(view);
  const search = (text: string): void =>
    go(
      { ...(route.screen === 'fleet' && route), stream, q: text || undefined },
      route.q ? 'replace' : 'assign',
    );
  const open = (event: Event): void => {
    event.preventDefault();
    const cells = view?.screen === 'fleet' ? (view.map?.groups.flatMap(({ cells }) => cells) ?? []) : [];
    const cell = cells.length === 1 ? cells[0] : cells.find(({ node }) => node === box.current?.value.trim());
    if (cell) go({ screen: 'node', node: cell.node, stream });
  };
  return (
    <form role="search" onSubmit={open}>
      <input
        ref={box}
        type="search"
        aria-label="Search by node, label or target"
        aria-keyshortcuts="/"
        placeholder="Search by node, label or target"
        spellcheck={false}
        onInput={({ currentTarget }) => search(currentTarget.value)}
      />
      <kbd aria-hidden="true">/</kbd>
    </form>
  );
}

/** The page follows the system's theme, until this is pressed. */
function ThemeButton(): VNode {
  const [theme, setTheme] = useState(() => localStorage.getItem('theme'));
  useLayoutEffect(() => {
    if (theme) document.documentElement.dataset.theme = theme;
  }, [theme]);
  const flip = (): void => {
    const isDark = theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    localStorage.setItem('theme', isDark ? 'light' : 'dark');
    setTheme(isDark ? 'light' : 'dark');
  };
  return (
    <button class="theme" aria-label="Switch between light and dark" title="Light or dark" onClick={flip} />
  );
}

interface Props {
  route: Route;
  frame?: Frame;
  freshness: keyof typeof FRESHNESS_MARKS;
}

export function Header({ route, frame, freshness }: Props): VNode {
  const view = frame?.view;
  const stream = streamOf(view);
  const lastNode = useRef<string | undefined>(undefined);
  if (view?.screen === 'node' && !view.whatIf) lastNode.current = view.node;
  const node = lastNode.current;
  const links: [string, Route][] = [
    ['Fleet', { screen: 'fleet', stream }],
    ['Stream', { screen: 'stream', stream }],
    ['Node', { screen: 'node', node, stream }],
    ['Compare', { screen: 'compare', node }],
  ];
  return (
    <header>
      <a class="brand" href={href({})}>
        <img src="icon.svg" alt="" width={16} height={16} />
        kcc
      </a>
      <nav aria-label="Screens">
        {links.map(([title, to]) => (
          <a href={href(to)} aria-current={to.screen === route.screen ? 'page' : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <Search route={route} view={view} />
      <span class="source" title={frame?.input.name}>
        {frame?.input.name?.replace(/^https:\/\//, '')}
      </span>
      <span class="freshness" role="status">
        <Mark phase={FRESHNESS_MARKS[freshness]} />
        {freshness}
      </span>
      <ThemeButton />
    </header>
  );
}
