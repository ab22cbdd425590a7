/** Reads and writes the nodes' NodeConfigStates. All streams of a node share one object, so its writes take turns. */
import { jsonEqual } from '../../api/json.ts';
import {
  entryOf,
  reportOf,
  type NodeConfigState,
  type StreamEntry,
} from '../../api/kinds/node-config-state.ts';
import { NODE_CONFIG_STATES, NODES } from '../../api/names.ts';
import type { FleetNode } from '../../api/node.ts';
import { apiVersionOf, type KubeObject, type OwnerReference } from '../../api/object.ts';
import { messageOf } from '../../api/result.ts';
import { backoffMs, pause } from '../../kube/backoff.ts';
import { hasCode, isNotFound } from '../../kube/errors.ts';
import { holdsSlot, nodeStateOf, type NodeState } from '../../rollout/node/states.ts';
import type { Context } from '../context.ts';
import { isInDoubt, rereadState, type UnwritableNodes } from './unwritable-nodes.ts';

/** One stream's move, with what it was decided on. */
export interface EntryChange {
  stream: string;
  entry?: StreamEntry;
  basis: Pick<NodeState, 'stored' | 'report'>;
}

interface Turn {
  changes: EntryChange[];
  done: Promise<EntryChange[]>;
}

const MAX_TRIES = 5;
/** A second try that takes this long to fail is the last, since the stream waits for it. */
const SLOW_MS = 2000;

export function ownerOf({ facts, uid = '' }: FleetNode): OwnerReference {
  return { apiVersion: apiVersionOf(NODES), kind: NODES.kind, name: facts.name, uid };
}

/** Whether an object belongs to an earlier Node of the same name. */
export function isLeftOver({ metadata }: KubeObject, node: FleetNode): boolean {
  return metadata.ownerReferences?.some(({ kind, uid }) => kind === NODES.kind && uid !== node.uid) ?? false;
}

/** A move onto or off an ephemeral target goes before a fleet's. */
export function isUrgent(to: StreamEntry | undefined, from: StreamEntry | undefined): boolean {
  return Boolean(to?.source?.ephemeral ?? from?.source?.ephemeral);
}

function stillApplies({ stream, basis }: EntryChange, state: NodeConfigState | undefined): boolean {
  return jsonEqual(entryOf(state, stream), basis.stored) && jsonEqual(reportOf(state, stream), basis.report);
}

function entriesAfter(changes: readonly EntryChange[], before: readonly StreamEntry[]): StreamEntry[] {
  const kept = before.filter(({ name }) => !changes.some(({ stream }) => stream === name));
  return [...kept, ...changes.flatMap(({ entry }) => entry ?? [])].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A new object has no reports, which would make every slot that was given up look held again. */
function withoutFreeSlots(lost: NodeConfigState | undefined): StreamEntry[] {
  return (lost?.spec?.streams ?? []).map((entry) =>
    holdsSlot(nodeStateOf({ name: '', ready: true }, entry.name, lost))
      ? entry
      : { ...entry, slot: undefined },
  );
}

/**
 * A merge patch that holds only if the object is still as `stored` shows it. One empty entry clears `managedFields`,
 * which the API server then stops keeping: nobody applies this kind, and they would weigh on each write and event.
 */
export function specPatch(stored: NodeConfigState, spec: NodeConfigState['spec']): object {
  return { metadata: { resourceVersion: stored.metadata.resourceVersion, managedFields: [{}] }, spec };
}

export class NodeStates {
  readonly unwritable: UnwritableNodes;
  readonly #context: Context;
  /** What was deleted from under a Node that still exists. It is put back as it was, slots and canaries included. */
  readonly #lost = new Map<string, NodeConfigState>();
  readonly #waiting = new Map<string, Turn>();
  readonly #last = new Map<string, Promise<unknown>>();
  /** Told of a node's first NodeConfigState, just before it is created. */
  onFirst: (node: string) => void = () => undefined;

  constructor(context: Context, unwritable: UnwritableNodes) {
    this.#context = context;
    this.unwritable = unwritable;
    const { states, nodes } = context.caches;
    states.subscribe((name, previous, next) => {
      if (!next && previous && nodes.get(name)) this.#lost.set(name, previous);
      else this.#lost.delete(name);
    });
    nodes.subscribe((name, _, next) => next ?? this.#lost.delete(name));
  }

  readonly stateOf = (name: string): NodeConfigState | undefined => {
    const { states, nodes } = this.#context.caches;
    const [state, node] = [states.get(name) ?? this.#lost.get(name), nodes.get(name)];
    return state && node && isLeftOver(state, node) ? undefined : state;
  };

  /** False when the node's entry or report is no longer what the change was decided on. */
  async write(name: string, change: EntryChange): Promise<boolean> {
    const error = this.unwritable.errorOf(name, change.stream);
    if (error) throw error;
    const turn = this.#turnOf(name);
    turn.changes.push(change);
    return (await turn.done).includes(change);
  }

  /** Gives a Node its NodeConfigState, or removes that of a Node that is gone. */
  async reconcile(name: string): Promise<void> {
    await this.#turnOf(name).done;
  }

  /** Changes that wait for one node at the same time go out in one write. */
  #turnOf(name: string): Turn {
    let turn = this.#waiting.get(name);
    if (turn) return turn;
    const changes: EntryChange[] = [];
    const done = (this.#last.get(name) ?? Promise.resolve()).then(() => {
      this.#waiting.delete(name);
      return this.#persist(name, changes);
    });
    const ended: Promise<unknown> = done
      .catch(() => undefined)
      .then(() => this.#last.get(name) === ended && this.#last.delete(name));
    this.#last.set(name, ended);
    this.#waiting.set(name, (turn = { changes, done }));
    return turn;
  }

  /**
   * A slot may hang on a write. So this ends only when the cache shows whether the write was made, or when `unwritable`
   * has taken over the doubt. While the API server can't even be read, it keeps trying.
   */
  async #persist(name: string, changes: readonly EntryChange[]): Promise<EntryChange[]> {
    const { caches, log, signal } = this.#context;
    const errors: Error[] = [];
    for (let failures = 0; ;) {
      let sent: { at: number; version?: string } | undefined;
      try {
        if (errors.length > 0) await rereadState(this.#context, name);
        sent = { at: performance.now(), version: caches.states.get(name)?.metadata.resourceVersion };
        const made = await this.#attempt(name, changes);
        for (const { stream } of made) this.unwritable.succeeded(name, stream);
        return made;
      } catch (error) {
        const isStale = sent !== undefined && (hasCode(error, 409) || isNotFound(error));
        const isSlow = sent !== undefined && errors.length > 0 && performance.now() - sent.at > SLOW_MS;
        errors.push(error as Error);
        if (sent) failures++;
        if (!(isStale || isInDoubt(error)) || failures === MAX_TRIES || isSlow || signal.aborted) {
          this.#giveUp(name, changes, errors, sent?.version);
          throw error;
        }
        if (isStale) continue;
        const level = errors.length === MAX_TRIES ? 'warn' : 'debug';
        log[level]({ node: name, error: messageOf(error) }, "can't write a NodeConfigState");
        await pause(backoffMs(errors.length, 50, 5000), signal);
      }
    }
  }

  #giveUp(name: string, changes: readonly EntryChange[], errors: readonly Error[], version?: string): void {
    version ??= this.#context.caches.states.get(name)?.metadata.resourceVersion;
    for (const { stream, entry } of changes) {
      this.unwritable.failed(name, stream, errors, entry?.slot && { entry, version });
    }
  }

  async #attempt(name: string, changes: readonly EntryChange[]): Promise<EntryChange[]> {
    const { caches } = this.#context;
    const [node, found] = [caches.nodes.get(name), caches.states.get(name)];
    const stored = node && found && !isLeftOver(found, node) ? found : undefined;
    if (found && !stored) await caches.states.delete({ name }, { uid: found.metadata.uid });
    if (!node) return [];

    const state = this.stateOf(name);
    const live = changes.filter((change) => stillApplies(change, state));
    if (stored && live.length === 0) return [];
    const spec = {
      streams: entriesAfter(live, stored ? (stored.spec?.streams ?? []) : withoutFreeSlots(state)),
    };
    const urgent = live.some(({ entry, basis }) => isUrgent(entry, basis.stored));
    if (stored) {
      await caches.states.patch({ name }, specPatch(stored, spec), { urgent });
    } else {
      if (!state) this.onFirst(name);
      const metadata = { name, ownerReferences: [ownerOf(node)] };
      const object = {
        apiVersion: apiVersionOf(NODE_CONFIG_STATES),
        kind: NODE_CONFIG_STATES.kind,
        metadata,
        spec,
      };
      await caches.states.create(object, { urgent });
    }
    return live;
  }
}
