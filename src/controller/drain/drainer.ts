/**
 * Drains the nodes whose entries say that their turn has come, and lifts our cordons once they have served. It goes by
 * the NodeConfigStates and the Nodes alone, so a new controller takes up where the last one was cut off.
 */
import { uncordonPatch } from '../../api/cordon.ts';
import { jsonEqual } from '../../api/json.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import type { FleetNode } from '../../api/node.ts';
import type { DrainResult } from '../../desired/snapshot.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { drainsAskedOf, keepsCordon, type Fleet } from '../../rollout/disruption/changes.ts';
import type { Gate } from '../../rollout/gates.ts';
import { queueOf, type Context } from '../context.ts';
import { Drain } from './drain.ts';
import { patchNode } from './patch-node.ts';

/** How long a cordon outlasts its change if another stream may be about to need it, so that one drain serves both. */
const HAND_OVER_MS = 3000;
const NEXT_IN_LINE = new Set<Gate['reason'] | undefined>([
  'DependsOn',
  'Budget',
  'SlowStart',
  'DisruptionBudget',
]);

export interface DrainerParts {
  /** Absent while the caches can't be trusted. */
  fleet: () => Fleet | undefined;
  plans: () => StreamPlan[];
  poke: (stream: string) => void;
}

const askOf = ({ name, clearance }: StreamEntry): string => `${name}@${clearance?.since}`;

export class Drainer {
  readonly queue: WorkQueue;
  readonly #context: Context;
  readonly #parts: DrainerParts;
  readonly #drains = new Map<string, Drain>();
  /** The nodes that have our cordon, each with the time since which nothing has needed it. */
  readonly #cordons = new Map<string, number | undefined>();

  constructor(context: Context, parts: DrainerParts) {
    [this.#context, this.#parts] = [context, parts];
    this.queue = queueOf(context, 'drain', (name) => this.#reconcile(name), 16);
    const { nodes, states } = context.caches;
    nodes.subscribe((name, _, node) => {
      if (!node?.drained) this.#cordons.delete(name);
      else if (!this.#cordons.has(name)) this.#cordons.set(name, undefined);
      if (node?.drained || this.#drains.has(name)) this.queue.add(name);
    });
    states.subscribe((name, _, state) => {
      if (this.#cordons.has(name) || this.#drains.has(name) || drainsAskedOf(state).length > 0)
        this.queue.add(name);
    });
  }

  readonly resultOf = (node: string, entry: StreamEntry): DrainResult | undefined => {
    const drain = this.#drains.get(node);
    return drain?.asks.split(' ').includes(askOf(entry)) ? drain.result : undefined;
  };

  /** Looks at the cordons again, as after a plan. */
  review(): void {
    for (const name of this.#cordons.keys()) this.queue.add(name);
  }

  async #reconcile(name: string): Promise<void> {
    const fleet = this.#parts.fleet();
    if (!fleet) return this.queue.addAfter(name, 1000);
    const { caches, options } = this.#context;
    const node = caches.nodes.get(name);
    const asked = node && options.allowDrain ? drainsAskedOf(fleet.history?.stateOf(name)) : [];
    if (asked.length > 0) return this.#drain(name, asked, fleet);
    this.#drains.delete(name);
    if (node?.drained) await this.#uncordon(node, fleet);
  }

  async #drain(name: string, asked: readonly StreamEntry[], { configStreams }: Fleet): Promise<void> {
    const [asks, known] = [asked.map(askOf).join(' '), this.#drains.get(name)];
    const drain = known?.asks === asks ? known : new Drain(this.#context, name, asks);
    this.#drains.set(name, drain);
    if (drain.nextAt <= performance.now()) {
      const before = drain.result;
      await drain.look(asked.some((entry) => configStreams.get(entry.name)?.spec?.drain?.force));
      if (!jsonEqual(before, drain.result)) for (const entry of asked) this.#parts.poke(entry.name);
    }
    this.queue.addAfter(name, drain.nextAt - performance.now());
  }

  async #uncordon(node: FleetNode, fleet: Fleet): Promise<void> {
    const { name } = node.facts;
    if (keepsCordon(fleet, node)) return void this.#cordons.set(name, undefined);
    const freeSince = this.#cordons.get(name) ?? performance.now();
    this.#cordons.set(name, freeSince);
    const isAwaited = this.#parts
      .plans()
      .some(
        ({ input, nodes }) =>
          input.configStream?.spec?.drain && NEXT_IN_LINE.has(nodes.get(name)?.gate?.reason),
      );
    const waitMs = isAwaited ? freeSince + HAND_OVER_MS - performance.now() : 0;
    if (waitMs > 0) return this.queue.addAfter(name, waitMs);
    // A stream may have taken the node up while it was being read.
    const patchOf: typeof uncordonPatch = (fresh) =>
      keepsCordon(fleet, node) ? undefined : uncordonPatch(fresh);
    await patchNode(this.#context, name, patchOf, 'Uncordoned');
  }
}
