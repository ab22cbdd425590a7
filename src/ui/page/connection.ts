/** Follows one screen on the server. */
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Frame } from '../frames.ts';
import { applyEdits, type Edit } from '../patch.ts';
import type { Query } from '../viewer.ts';
import { paramsOf } from './route.ts';

export interface Connection {
  /** The last that arrived, which may be of the screen before. */
  frame?: Frame;
  /** `away` while the tab is hidden, and until it has caught up. */
  state: 'open' | 'away' | 'lost';
}

/** The server speaks every two seconds, unless it is planning a large fleet. */
const SILENCE_MS = 15_000;
const RETRY_MS = 2000;

/** Returns what ends it. */
function subscribe(params: string, update: (change: Partial<Connection>) => void): () => void {
  let events: EventSource | undefined;
  let timer: number | undefined;
  const close = (): void => {
    events?.close();
    window.clearTimeout(timer);
  };
  const lose = (): void => {
    close();
    update({ state: 'lost' });
    timer = window.setTimeout(open, RETRY_MS);
  };
  const listen = (): void => {
    window.clearTimeout(timer);
    timer = window.setTimeout(lose, SILENCE_MS);
  };
  function open(): void {
    close();
    // A browser has six connections to a server for all its tabs, so a hidden tab gives its own back.
    if (document.hidden) return update({ state: 'away' });
    let frame: Frame | undefined;
    events = new EventSource(`events?${params}`);
    events.onerror = lose;
    events.onmessage = ({ data }: MessageEvent<string>) => {
      listen();
      frame = applyEdits(frame, JSON.parse(data) as Edit[]);
      update({ frame, state: 'open' });
    };
    listen();
  }
  open();
  document.addEventListener('visibilitychange', open);
  return () => {
    close();
    document.removeEventListener('visibilitychange', open);
  };
}

export function useConnection(query: Query): Connection {
  const [connection, setConnection] = useState<Connection>({ state: 'away' });
  const params = paramsOf(query);
  useLayoutEffect(
    () => subscribe(params, (change) => setConnection((last) => ({ ...last, ...change }))),
    [params],
  );
  return connection;
}
