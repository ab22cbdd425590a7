/** Carries out one plan of a stream: records and revisions first, then bundles and nodes, and pruning last. */
import type { Bundle } from '../../api/bundle.ts';
import { jsonEqual } from '../../api/json.ts';
import { messageOf } from '../../api/result.ts';
import { hasCode } from '../../kube/errors.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import type { Context } from '../context.ts';
import type { EntryKeys, Keyed } from '../secrets/entry-keys.ts';
import { isUrgent, type NodeStates } from './node-states.ts';
import type { Store } from './store.ts';

/** Enough to keep an API server busy, and few enough that a newer plan needn't wait long. */
export const WRITES_IN_FLIGHT = 24;

export interface Writers {
  context: Context;
  store: Store;
  states: NodeStates;
  keys: EntryKeys;
  onMoved: (stream: StreamPlan, node: NodePlan) => void;
  /** One for each running delivery. All are told when any takes up a node, so that their moves of it share one write. */
  onTakenUp: Set<(node: string) => void>;
}

export interface DeliveryResult {
  /** Whether all was done. If not, the stream has to be planned again. */
  complete: boolean;
  /** The first write that failed. */
  error?: Error;
  /** Why writes for a target were refused, by its UID. */
  refusals: Map<string, string>;
}

const isRefusal = (error: unknown): boolean => [400, 403, 413, 422].some((code) => hasCode(error, code));

/** Handles a bounded number of `items` at a time. Returns whether `isOver` let it reach their end. */
async function workThrough<T>(
  items: IterableIterator<T>,
  handle: (item: T) => Promise<unknown>,
  isOver: () => boolean,
): Promise<boolean> {
  let reached = true;
  const work = async (): Promise<void> => {
    for (const item of items) {
      if (isOver()) return void (reached = false);
      await handle(item);
    }
  };
  await Promise.all(Array.from({ length: WRITES_IN_FLIGHT }, work));
  return reached;
}

/** Returns whether every node was served. `serve` never rejects. */
async function serveAll(
  due: readonly NodePlan[],
  serve: (node: NodePlan) => Promise<unknown>,
  { onTakenUp, store }: Writers,
  isOver: () => boolean,
): Promise<boolean> {
  const left = new Map(due.map((node) => [node.state.name, node]));
  const joined: Promise<unknown>[] = [];
  const join = (name: string): void => {
    const node = left.get(name);
    const bundle = node?.move?.entry?.bundle;
    // A move that has to wait for its bundle would miss the write.
    if (!node || (bundle !== undefined && !store.hasBundle(bundle))) return;
    left.delete(name);
    joined.push(serve(node));
  };
  const takeUp = ([name, node]: [string, NodePlan]): Promise<unknown> => {
    left.delete(name);
    const served = serve(node);
    for (const tell of onTakenUp) tell(name);
    return served;
  };
  onTakenUp.add(join);
  await workThrough(left.entries(), takeUp, isOver);
  onTakenUp.delete(join);
  await Promise.all(joined);
  return left.size === 0;
}

/** The bundle that the node's entry names once this plan is carried out, if the plan can render it. */
function bundleOf({ goal, move, state, node, winner }: NodePlan): Bundle | undefined {
  const name = (move ?? state).entry?.bundle;
  if (name === undefined) return undefined;
  if (goal.kind === 'bundle' && goal.rendered.bundle.name === name) return goal.rendered.bundle;
  const renders = [winner?.serving.stable, winner?.serving.current].map((release) =>
    release?.render(node.facts),
  );
  return renders.flatMap((rendered) =>
    rendered?.ok && rendered.bundle.name === name ? rendered.bundle : [],
  )[0];
}

/** The entry that the node has once this plan is carried out, if it has one. */
function keyedOf(node: NodePlan): Keyed | undefined {
  const { name, stored } = node.state;
  const entry = node.move ? node.move.entry : stored;
  return entry && { node: name, entry, stored, isRendered: () => bundleOf(node)?.name === entry.bundle };
}

/** No write is begun once the plan is outdated, and no node is taken up after `until`, by `performance.now()`. */
export async function deliver(
  plan: StreamPlan,
  writers: Writers,
  isOutdated: () => boolean,
  until: number,
): Promise<DeliveryResult> {
  const isOver = (): boolean => isOutdated() || performance.now() > until;
  const { context, store, states, keys } = writers;
  const result: DeliveryResult = { complete: true, refusals: new Map() };
  const noteRefusal = (error: unknown, uid?: string): void => {
    if (uid && isRefusal(error)) result.refusals.set(uid, messageOf(error));
  };
  /** One target's fault keeps no other from being delivered. */
  const succeeds = (write: Promise<unknown>, uid?: string): Promise<boolean> =>
    write.then(
      () => true,
      (error: Error) => {
        result.error ??= error;
        noteRefusal(error, uid);
        return (result.complete = false);
      },
    );
  const saved = new Map([...store.save(plan)].map(([uid, saving]) => [uid, succeeds(saving, uid)]));

  /** A bundle may be one node's alone. A refusal is the target's fault, and holds for its other nodes too. */
  const ensureBundle = (bundle: Bundle, { move, state }: NodePlan): Promise<void> =>
    store.ensureBundle(bundle).catch((error: Error) => {
      if (move?.entry?.slot && !isRefusal(error)) states.unwritable.failed(state.name, plan.name, [error]);
      throw error;
    });

  async function serve(node: NodePlan): Promise<void> {
    const { move, state, winner } = node;
    const bundle = bundleOf(node);
    const sources = [winner?.uid, move?.entry?.source?.uid, state.entry?.source?.uid];
    const needs = [
      bundle && succeeds(ensureBundle(bundle, node), winner?.uid),
      ...sources.map((uid) => saved.get(uid ?? '')),
    ];
    if ((await Promise.all(needs.filter((need) => need !== undefined))).includes(false)) return;
    const keyed = keyedOf(node);
    const entry = keyed && keys.concerns(keyed) ? await keys.withKeys(keyed) : keyed?.entry;
    if (!move && (state.unwritable || jsonEqual(entry?.keys, state.stored?.keys))) return;
    const unchanged = context.caches.nodes.get(state.name) === node.node;
    const written =
      unchanged &&
      !isOutdated() &&
      (await states.write(state.name, { stream: plan.name, entry, basis: state }));
    if (!written) result.complete = false;
    else if (move) writers.onMoved(plan, node);
  }

  const lacksKey = (node: NodePlan): boolean => {
    const keyed = keys.canWrap ? keyedOf(node) : undefined;
    return keyed !== undefined && keys.missing(keyed).length > 0;
  };
  const due: NodePlan[] = [];
  for (const node of plan.nodes.values()) {
    const { bundle } = node.state.entry ?? {};
    if (node.gate) noteRefusal(states.unwritable.errorOf(node.state.name, plan.name), node.winner?.uid);
    if (node.move || (bundle !== undefined && !store.hasBundle(bundle)) || lacksKey(node)) due.push(node);
  }
  const urgency = ({ move, state }: NodePlan): number => Number(isUrgent(move?.entry, state.entry));
  due.sort((a, b) => urgency(b) - urgency(a));
  const started = await serveAll(due, (node) => succeeds(serve(node), node.winner?.uid), writers, isOver);
  await Promise.all(saved.values());
  result.complete &&= started;

  // Moves change what is in use, and they bring another plan.
  if (result.complete && !due.some(({ move }) => move)) {
    const pruned = await workThrough(store.pruning(plan).values(), (task) => succeeds(task()), isOver);
    result.complete &&= pruned;
  }
  return result;
}
