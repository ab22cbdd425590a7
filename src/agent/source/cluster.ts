/** The agent's side of a cluster: one watch on its own NodeConfigState, bundles by name, and status writes. */
import { EventEmitter, once } from 'node:events';
import { boundStreamsOf } from '../../api/bound-streams.ts';
import { decodeBundle, type Bundle } from '../../api/bundle.ts';
import { jsonEqual } from '../../api/json.ts';
import type {
  NodeConfigState,
  PastChange,
  StreamEntry,
  StreamReport,
} from '../../api/kinds/node-config-state.ts';
import { AGENT, CONTROLLER_REVISIONS, NODE_CONFIG_STATES } from '../../api/names.ts';
import type { ControllerRevision } from '../../api/packed.ts';
import { pause } from '../../kube/backoff.ts';
import type { KubeClient } from '../../kube/client.ts';
import { EventRecorder } from '../../kube/event-recorder.ts';
import { Informer } from '../../kube/informer.ts';
import type { Log } from '../../kube/log.ts';
import { nameSelector } from '../../kube/paths.ts';
import type { KeyPair } from '../../secrets/wrapping.ts';
import { requestIn } from '../stream/request.ts';
import { isSameRequest } from '../stream/state.ts';
import { UnsupportedBundleError, type AgentEvent, type BundleSource, type Wanted } from './source.ts';
import { StatusWriter } from './status-writer.ts';

export interface ClusterSourceOptions {
  client: KubeClient;
  node: string;
  /** The controller's, which holds the bundles. */
  namespace: string;
  /** Without it, the node can be given no secret. */
  pair?: KeyPair;
  log: Log;
  /** Called when the source has no more use for the client. */
  onStop?: () => void;
}

/** Keeps a fleet's agents from all coming back at once after an outage. */
const RECONNECT_SPREAD_MS = 3000;
const MAX_WAITING_EVENTS = 20;
const LAST_WRITE_MS = 2000;

export function clusterSource(options: ClusterSourceOptions): BundleSource {
  return new ClusterSource(options);
}

class ClusterSource implements BundleSource {
  private readonly informer: Informer<NodeConfigState>;
  private readonly recorder: EventRecorder;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly stopping = new AbortController();
  /** Events from before the object was seen, which they must name. */
  private readonly waitingEvents: AgentEvent[] = [];
  private readonly status: StatusWriter;

  constructor(private readonly options: ClusterSourceOptions) {
    const { client, node, log } = options;
    const watched = { fieldSelector: nameSelector(node), spreadMs: RECONNECT_SPREAD_MS, log };
    this.informer = new Informer(client, NODE_CONFIG_STATES, watched);
    this.recorder = new EventRecorder(client, { component: AGENT, host: node, log });
    this.status = new StatusWriter(options, this.informer, this.stopping.signal);
  }

  start(onWanted: (wanted: Wanted) => void): void {
    const asked = (o?: NodeConfigState): unknown => [
      o?.metadata.uid,
      o?.metadata.generation,
      o?.spec,
      o && boundStreamsOf(o),
    ];
    this.informer.subscribe((_key, previous, next) => {
      this.status.objectChanged();
      if (!jsonEqual(asked(previous), asked(next))) {
        this.status.reports = undefined;
        onWanted({
          streams: next?.spec?.streams ?? [],
          reports: next?.status?.streams,
          bound: next && boundStreamsOf(next),
        });
      }
      for (const event of this.waitingEvents.splice(0)) this.event(event);
      this.changes.emit('change');
      this.status.flush();
    });
    this.informer.start();
    void this.informer.whenSynced().then((synced) => {
      if (!synced || this.object) return;
      this.options.log.warn({}, this.problem() ?? '');
      onWanted({ streams: [] });
    });
  }

  async fetch(name: string, signal: AbortSignal): Promise<Bundle> {
    const bundle = decodeBundle(await this.getStored(name, signal));
    if (bundle.ok) return this.opened(bundle.value, signal);
    throw bundle.unsupported
      ? new UnsupportedBundleError(`${bundle.error}: upgrade the agent`)
      : new Error(bundle.error);
  }

  report(reports: readonly StreamReport[]): void {
    this.status.reports = reports;
    this.status.flush();
  }

  /** Waits for one version of the object that has both the entry and our report, so the controller will see the two together. */
  async acknowledged(entry: StreamEntry, signal: AbortSignal): Promise<void> {
    const request = requestIn(entry);
    for (;;) {
      const latest = this.object?.spec?.streams?.find(({ name }) => name === entry.name);
      const shown = this.shown(entry.name);
      const echoed = shown?.phase === 'Applying' && isSameRequest(shown, request);
      if (echoed && isSameRequest(requestIn(latest), request)) return;
      await once(this.changes, 'change', { signal });
    }
  }

  async reported(stream: string, reason: string, signal: AbortSignal): Promise<void> {
    while (this.shown(stream)?.reason !== reason) await once(this.changes, 'change', { signal });
  }

  changed(change: PastChange): void {
    this.status.addChange(change);
  }

  event(event: AgentEvent): void {
    if (this.object) this.recorder.record(this.object, event.type, event.reason, event.message);
    else if (this.waitingEvents.length < MAX_WAITING_EVENTS) this.waitingEvents.push(event);
  }

  problem(): string | undefined {
    const { synced, error } = this.informer;
    if (error) return `cannot watch the NodeConfigState: ${error.message}`;
    if (!synced) return 'waiting for the API server';
    if (this.object) return this.status.problem;
    return `there is no NodeConfigState ${this.options.node}: check --node-name, and that the controller runs`;
  }

  async stop(): Promise<void> {
    const drain = async (): Promise<void> => {
      await this.status.drain();
      await this.recorder.flush();
    };
    await Promise.race([drain(), pause(LAST_WRITE_MS, this.stopping.signal)]);
    this.stopping.abort();
    this.informer.stop();
    this.options.onStop?.();
  }

  private shown(stream: string): StreamReport | undefined {
    return this.object?.status?.streams?.find(({ name }) => name === stream);
  }

  private async getStored(name: string, signal: AbortSignal): Promise<ControllerRevision> {
    const { client, namespace } = this.options;
    const get = (cached: boolean): Promise<ControllerRevision | undefined> =>
      client.get(CONTROLLER_REVISIONS, { name, namespace }, { signal, cached });
    // These objects never change, so a cache that lags can only lack one. That spares etcd one read for each node.
    const object = (await get(true)) ?? (await get(false));
    if (object) return object;
    throw new Error(`there is no ${name} in ${namespace}, which should be the controller's namespace`);
  }

  private async opened(bundle: Bundle, signal: AbortSignal): Promise<Bundle> {
    const { node, pair } = this.options;
    if (!pair || !bundle.files.some(({ secret }) => secret)) return bundle;
    const { openSecrets } = await import('./open-secrets.ts');
    const keys = this.object?.spec?.streams?.find(({ name }) => name === bundle.stream)?.keys ?? [];
    return openSecrets(bundle, { node, pair, keys, get: (name) => this.getStored(name, signal) });
  }

  private get object(): NodeConfigState | undefined {
    return this.informer.get(this.options.node);
  }
}
