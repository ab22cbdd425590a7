/** What an open page is sent: its screen, how fresh that is, and from then on the edits to both. */
import { messageOf } from '../api/result.ts';
import { pause } from '../kube/backoff.ts';
import type { LiveFleet, Planned } from './live-fleet.ts';
import { editsBetween } from './patch.ts';
import { Viewer, type Query, type Screen } from './viewer.ts';

/** Where the fleet is read from. */
export interface Input {
  files: boolean;
  /** The paths, the kubeconfig's context, or the API server. */
  name?: string;
  /** The flags that give a command the same input, apart from the controller's namespace. */
  words: string[];
  namespace: string;
}

export interface Frame {
  input: Input;
  now: number;
  /** With any, the screen is out of date: it shows the fleet as it was read at `readAt`. */
  faults: string[];
  readAt?: number;
  /** Absent until the fleet has been read. */
  view?: Screen;
}

/** A page that hears nothing for much longer than this knows that it has lost the server. */
const HEARTBEAT_MS = 2000;

/** Characters that turn the direction of text could make a line read as something else, so they are spelled out. */
function serialise(value: unknown): string {
  return JSON.stringify(value).replace(
    /\p{Bidi_Control}/gu,
    (char) => `\\\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Each message is worked out once the one before has been taken, so a slow page skips plans and nothing piles up. */
export async function* messagesFor(
  query: Query,
  live: LiveFleet,
  input: Input,
  signal: AbortSignal,
): AsyncGenerator<string> {
  let viewer = new Viewer(query);
  let changed = new AbortController();
  const wake = (): void => changed.abort();
  live.on('change', wake);
  signal.addEventListener('abort', wake);
  let sent: Frame | undefined;
  let shown: Planned | undefined;
  try {
    while (!signal.aborted) {
      changed = new AbortController();
      const { planned, readAt } = live;
      let { faults } = live;
      let view = sent?.view;
      try {
        if (planned && planned !== shown) [view, shown] = [await viewer.screenOf(planned), planned];
      } catch (error) {
        // As when a stored bundle can't be fetched. The next heartbeat tries again.
        [faults, viewer] = [[...new Set([...faults, messageOf(error)])], new Viewer(query)];
      }
      const frame = {
        input: { ...input, name: input.name ?? live.server },
        now: Date.now(),
        faults,
        readAt,
        view,
      };
      yield serialise(editsBetween(sent, frame));
      sent = frame;
      await pause(HEARTBEAT_MS, changed.signal);
    }
  } finally {
    live.off('change', wake);
  }
}
