/** Where an agent learns what its node should have, and where it reports: a cluster, or a folder. */
import type { Bundle } from '../../api/bundle.ts';
import type { StreamEntry, StreamReport } from '../../api/kinds/node-config-state.ts';

export interface Wanted {
  /** An entry with neither `bundle` nor `remove` leaves its stream as it is. */
  streams: readonly StreamEntry[];
  /** The reports that the source held beside these entries. */
  reports?: readonly StreamReport[];
  /** The source knows every stream, so any other that the node has is to be removed. */
  complete?: boolean;
  /** The streams whose deletionPolicy is Keep by now, for those removals. */
  keeping?: ReadonlySet<string>;
}

export interface AgentEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export interface BundleSource {
  /** Calls `onWanted` whenever it knows what the node should have. While it doesn't know, it stays silent. */
  start(onWanted: (wanted: Wanted) => void): void;
  /** Gives the verified bundle of this name. A rejection is retried, unless it is an UnsupportedBundleError. */
  fetch(name: string, signal: AbortSignal): Promise<Bundle>;
  /** Takes every stream's report, as of the last `onWanted`. They may be the same as last time. */
  report?(reports: readonly StreamReport[]): void;
  /**
   * Resolves once the `Applying` report for an entry with a `slot` is known to have arrived while the entry
   * still stood. Rejects when `signal` aborts. A source that grants no slots needs none.
   */
  acknowledged?(entry: StreamEntry, signal: AbortSignal): Promise<void>;
  event?(event: AgentEvent): void;
  /** Why the source can't tell what the node should have just now, for /readyz. */
  problem?(): string | undefined;
  stop?(): Promise<void>;
}
