import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Screen } from '../viewer.ts';
import { useConnection, type Connection } from './connection.ts';
import { FrameContext } from './frame-context.ts';
import { Header } from './header.tsx';
import { useRoute, type Route } from './route.ts';
import { Compare } from './screens/compare.tsx';
import { Fleet } from './screens/fleet.tsx';
import { Missing } from './screens/missing.tsx';
import { Node } from './screens/node.tsx';
import { Stream } from './screens/stream.tsx';
import { clockTime } from './words.ts';

function View({ view, route }: { view: Screen; route: Route }): VNode {
  switch (view.screen) {
    case 'fleet':
      return <Fleet view={view} route={route} />;
    case 'stream':
      return <Stream view={view} route={route} />;
    case 'node':
      return <Node view={view} route={route} />;
    case 'compare':
      return <Compare view={view} route={route} />;
    case 'missing':
      return <Missing view={view} route={route} />;
  }
}

const LOST = 'Check that it still runs. If you have started it again, open the new address that it printed.';

function Outage({ frame, state }: Connection): VNode {
  const { input, faults = [], view, readAt } = frame ?? {};
  const [title, causes] =
    state === 'lost'
      ? ["kcc ui doesn't answer", [LOST]]
      : [`The ${input?.files ? 'files' : 'cluster'} can't be read`, faults];
  return (
    <div class="outage" role="alert">
      <strong>{title}</strong>
      {causes.map((cause) => (
        <p class="message">{cause}</p>
      ))}
      <p class="muted">
        {view && readAt ? `What you see is out of date: it is from ${clockTime(readAt)}. ` : ''}
        The page keeps trying, and recovers by itself.
      </p>
    </div>
  );
}

export function App(): VNode {
  const route = useRoute();
  const { color, only, ...query } = route;
  const connection = useConnection(query);
  const { frame, state } = connection;
  const isStale = state === 'lost' || (frame?.faults.length ?? 0) > 0;
  const subject = route.screen === 'stream' ? route.stream : route.node;
  useEffect(() => {
    document.title = [subject, route.screen, 'kcc'].filter(Boolean).join(' · ');
    scrollTo(0, 0);
  }, [subject, route.screen]);
  const freshness = isStale ? 'Not live' : state === 'open' && frame?.view ? 'Live' : 'Connecting';
  return (
    <>
      <Header route={route} frame={frame} freshness={freshness} />
      <main>
        {isStale && <Outage {...connection} />}
        {frame?.view ? (
          <FrameContext.Provider value={{ input: frame.input, now: frame.now }}>
            <div class={isStale ? 'screen stale' : 'screen'}>
              <View view={frame.view} route={route} />
            </div>
          </FrameContext.Provider>
        ) : (
          <h1 class={isStale ? 'unseen' : 'loading'}>Reading the fleet…</h1>
        )}
      </main>
    </>
  );
}
