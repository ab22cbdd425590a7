/** `rollout.waves`: a change goes through the values of one label, such as the zones, one after another. */
import { compareUtf8 } from '../../api/go-json.ts';
import { getKey } from '../../api/json.ts';
import { append, groupBy } from '../../api/maps.ts';
import type { FleetNode } from '../../api/node.ts';
import { timestamp } from '../../api/object.ts';
import type { WaveSettings } from '../budget.ts';
import type { Clock } from '../clock.ts';
import { holdsSlot, type NodeState } from '../node/states.ts';
import { isProof } from '../release/health.ts';
import type { GoalNode, QueuedNode } from '../types.ts';

/** The label's value, which is absent for the nodes without the label. */
export type Wave = string | undefined;

export function waveOf({ byLabel }: WaveSettings, { facts }: FleetNode): Wave {
  return getKey(facts.labels, byLabel);
}

export function compareWaves({ order }: WaveSettings, a: Wave, b: Wave): number {
  const rank = (wave: Wave): number =>
    wave === undefined ? order.length + 1 : order.includes(wave) ? order.indexOf(wave) : order.length;
  return rank(a) - rank(b) || compareUtf8(a ?? '', b ?? '');
}

/** The nodes by wave, in the order in which the waves go. */
export function byWave<T extends { node: FleetNode }>(
  settings: WaveSettings,
  nodes: Iterable<T>,
): [Wave, T[]][] {
  const groups = groupBy(nodes, ({ node }) => waveOf(settings, node));
  return [...groups].sort(([a], [b]) => compareWaves(settings, a, b));
}

/** Rollbacks and overrides are no part of a wave. */
function isOfWave({ entry }: NodeState): boolean {
  return entry?.slot !== undefined && !entry.slot.back && !entry.slot.ephemeral;
}

/** When the last of these nodes loaded a change, or 0. */
export function lastLoadOf(nodes: readonly { state: NodeState }[]): number {
  const loadOf = ({ entry }: NodeState): number =>
    Date.parse(entry?.watch?.loadedAt ?? entry?.slot?.since ?? '');
  return nodes.reduce(
    (last, { state }) => (isOfWave(state) && state.files === 'loaded' ? Math.max(last, loadOf(state)) : last),
    0,
  );
}

/** A node that is not yet at its goal, and whether only its turn is lacking. */
export interface Waiting {
  queued: QueuedNode;
  isFree: boolean;
}

export class Waves {
  readonly #settings: WaveSettings;
  /** What holds each wave back. */
  readonly #waits = new Map<Wave, string>();
  /** By release, the first wave that needs it and has no node that has loaded it. */
  readonly #untried = new Map<string, Wave>();

  /** `stalled` are the nodes that hold a slot and are waited for no longer. */
  constructor(
    settings: WaveSettings,
    nodes: readonly GoalNode[],
    {
      waiting,
      stalled,
      clock,
    }: { waiting: readonly Waiting[]; stalled: ReadonlySet<NodeState>; clock: Clock },
  ) {
    this.#settings = settings;
    const waitingIn = new Map<Wave, Waiting[]>();
    for (const one of waiting) append(waitingIn, waveOf(settings, one.queued.node), one);
    const isMoving = ({ state }: GoalNode): boolean =>
      holdsSlot(state) && isOfWave(state) && !stalled.has(state);
    const waves = byWave(settings, nodes);
    const moving = waves.filter(([, members]) => members.some(isMoving)).map(([wave]) => wave);

    let unfinished: string | undefined;
    let soaking = { wave: undefined as Wave, until: 0 };
    for (const [wave, members] of waves) {
      const own = waitingIn.get(wave) ?? [];
      // A node that was passed over comes back into its wave, but doesn't change beside the nodes of a later one.
      const later = moving.filter((other) => compareWaves(settings, other, wave) > 0);
      const why =
        unfinished ??
        (own.length > 0 && !clock.hasCome(soaking.until)
          ? `${this.#describe(soaking.wave)} soaks until ${timestamp(soaking.until + 999)}`
          : later.length > 0 && `${this.#describe(later[0])} is changing`);
      if (why) this.#waits.set(wave, why);
      if (moving.includes(wave) || own.some(({ isFree }) => isFree))
        unfinished ??= `${this.#describe(wave)} goes first`;
      const until = settings.soakMs > 0 ? lastLoadOf(members) + settings.soakMs : 0;
      if (until > soaking.until) soaking = { wave, until };
      this.#noteUntried(wave, own, members);
    }
  }

  whyNotYet({ node, pending: { to } }: QueuedNode): string | undefined {
    const wave = waveOf(this.#settings, node);
    const release = to === 'nothing' ? '' : (to.release ?? '');
    const untried = this.#untried.get(release);
    const isBehind = this.#untried.has(release) && compareWaves(this.#settings, untried, wave) < 0;
    return (
      this.#waits.get(wave) ??
      (isBehind
        ? `${this.#describe(untried)} goes first, and none of its nodes can move just now`
        : undefined)
    );
  }

  #noteUntried(wave: Wave, waiting: readonly Waiting[], members: readonly GoalNode[]): void {
    if (waiting.length === 0) return;
    const loaded = new Set(
      members.map(({ goal, state }) =>
        goal.kind === 'bundle' && isProof(state) && state.entry?.bundle === goal.rendered.bundle.name
          ? goal.release.id
          : undefined,
      ),
    );
    for (const { state } of members)
      if (state.entry?.restart?.how !== 'NotNeeded' && isProof(state)) loaded.add(state.entry?.restart?.id);
    for (const { to, late } of waiting.map(({ queued }) => queued.pending)) {
      const release = to === 'nothing' || late ? undefined : to.release;
      if (release && !loaded.has(release) && !this.#untried.has(release)) this.#untried.set(release, wave);
    }
  }

  #describe(wave: Wave): string {
    const { byLabel } = this.#settings;
    return wave === undefined ? `the wave without ${byLabel}` : `the wave ${byLabel}=${wave}`;
  }
}
