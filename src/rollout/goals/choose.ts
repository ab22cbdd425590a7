/** Chooses where each node is headed: its winner's current release, unless a canary, a pause or a halt says no. */
import { compareUtf8 } from '../../api/go-json.ts';
import type { CncEntry } from '../../api/kinds/katalyst.ts';
import { byIdentity } from '../../api/maps.ts';
import { keyOf } from '../../api/object.ts';
import type { Rendered } from '../../render/release.ts';
import { typeName } from '../../resolve/kccs.ts';
import type { Budget } from '../budget.ts';
import { canaryLimit, type CanaryLimit } from './canary.ts';
import type { Gate } from '../gate.ts';
import { isServing } from '../../desired/targets/rank.ts';
import type { StreamInput } from '../../desired/stream-input.ts';
import { hasRelease, tookCurrent } from '../release/states.ts';
import type { Goal, NodePlan, ReleasePlan, ServingTarget, TargetPlan } from '../../plan/types.ts';
import { holdBehindGate, holdForInvalid, holdUnrecorded } from './unknown-past.ts';

const KEEP: Goal = { kind: 'keep' };
const NOTHING: Goal = { kind: 'nothing' };

/** Nodes with equal files share one goal, and so all that follows from it: a plan of 5,000 nodes stays small. */
const goalsOf = byIdentity((target: ServingTarget) =>
  byIdentity((release: ReleasePlan) =>
    byIdentity((rendered: Rendered): Goal =>
      rendered.ok ? { kind: 'bundle', target, release, rendered } : { kind: 'held', fault: rendered.fault },
    ),
  ),
);

export function goalFrom(target: ServingTarget, release: ReleasePlan, { node }: NodePlan): Goal {
  return goalsOf(target)(release)(release.render(node.facts));
}

export class GoalChooser {
  readonly #input: StreamInput;
  readonly #autoRollback: boolean;
  readonly #byUid: Map<string, TargetPlan>;
  readonly #byKey: Map<string, TargetPlan>;
  readonly #limits = new Map<TargetPlan, CanaryLimit | undefined>();
  readonly #overridden: readonly NodePlan[];
  readonly #forInvalid?: Goal;
  /** The nodes that are to leave a halted release. */
  readonly rollingBack = new Set<NodePlan>();
  /** The nodes that are to leave a retracted release. */
  readonly retracting = new Set<NodePlan>();

  constructor(input: StreamInput, targets: readonly TargetPlan[], budget: Budget | undefined) {
    this.#input = input;
    this.#autoRollback = budget?.autoRollback ?? false;
    this.#byUid = new Map(targets.map((target) => [target.uid, target]));
    this.#byKey = new Map(targets.map((target) => [keyOf(target.ref), target]));
    this.#overridden = targets.flatMap(({ serving, won }) =>
      serving?.placement.kind === 'named' ? won : [],
    );
    const byName = targets.toSorted((a, b) => compareUtf8(keyOf(a.ref), keyOf(b.ref)));
    this.#forInvalid = byName.map(holdForInvalid).find(Boolean);
    const beneath = new Set(this.#overridden.map(({ candidates }) => candidates[1]));
    for (const target of targets.filter(isServing)) {
      const limit = this.#limitOf(target);
      this.#limits.set(target, limit);
      target.awaitsOverridden = limit !== undefined && beneath.has(target);
    }
  }

  /** A pin is a rollback, and a revision that is stable has had its canary, so neither is limited by one. */
  #limitOf(target: ServingTarget): CanaryLimit | undefined {
    const { spec, pinned, current, stable } = target.serving;
    if (!this.#input.snapshot.history || pinned) return undefined;
    if (!spec.paused && (!spec.updateStrategy || stable?.configHash === current.configHash)) return undefined;
    const won = target.won.map((plan) => ({
      name: plan.state.name,
      hasRevision: this.#hasRevision(plan, target),
    }));
    // A canary node keeps its place while someone debugs it.
    for (const { candidates, state } of this.#overridden) {
      const { source, previous } = state.entry ?? {};
      const had = source?.ephemeral ? previous?.source : source;
      if (candidates[1] === target && had?.uid === target.uid && had.configHash === current.configHash)
        won.push({ name: state.name, hasRevision: true });
    }
    return canaryLimit(spec, won);
  }

  /** What Katalyst's controller gave a node that we have given nothing yet, and the target that it came from. */
  #inherited({ state }: NodePlan): (CncEntry & { target?: TargetPlan }) | undefined {
    const { typed, name, snapshot } = this.#input;
    if (!typed || state.progress !== 'unasked') return undefined;
    const list = snapshot.history?.cncOf(state.name)?.status?.katalystCustomConfigList;
    const entry = list?.find(({ configType }) => typeName(configType) === name);
    return (
      entry && {
        ...entry,
        target: this.#byKey.get(keyOf({ name: entry.configName, namespace: entry.configNamespace })),
      }
    );
  }

  #hasRevision(plan: NodePlan, target: ServingTarget): boolean {
    const { current, stable, spec } = target.serving;
    const { entry, report, progress } = plan.state;
    if (progress !== 'unasked') {
      // A canary limits only the revision. A pause also stops a policy or an input value that is rolling out.
      const stopped = spec.paused && stable !== current;
      const has = entry?.source?.uid === target.uid && entry.source.configHash === current.configHash;
      return (has && !stopped) || hasRelease(plan, current);
    }
    const inherited = this.#inherited(plan);
    if (inherited?.target === target && inherited.hash === current.configHash) return true;
    return plan.rendered?.ok === true && plan.rendered.bundle.name === report?.bundle;
  }

  #gateOf(plan: NodePlan, target: ServingTarget): Gate | undefined {
    if (target.record.halt) return { reason: 'Halted', message: 'the release is halted' };
    const limit = this.#limits.get(target);
    return !limit || limit.admitted.has(plan.state.name) || this.#hasRevision(plan, target)
      ? undefined
      : limit.gate;
  }

  /** Whether the node has the revision that a halt is blamed on, and a stable release has another. */
  #hasBlamedRevision({ state: { entry } }: NodePlan, { uid, record }: ServingTarget): boolean {
    const { halt, current, stable } = record;
    const { source, undo, release } = entry ?? {};
    if (!halt?.blamesRevision || source?.uid !== uid || source.configHash !== current?.configHash)
      return false;
    return stable ? stable.configHash !== current.configHash : !undo && release !== undefined;
  }

  /**
   * A node that has gone back already keeps its entry, so its failure stays in sight. One that an earlier release moved
   * goes back only if its revision, or its very bundle, failed elsewhere.
   */
  #mustRollBack(plan: NodePlan, target: ServingTarget): boolean {
    const { halt, current } = target.record;
    const { entry, progress } = plan.state;
    if (!halt || !this.#autoRollback || progress === 'reverted') return false;
    if (this.#hasBlamedRevision(plan, target)) return true;
    if (!tookCurrent(plan, target)) return false;
    return entry?.release === current?.id || halt.examples.some(({ bundle }) => bundle === entry?.bundle);
  }

  /** What the node had before, if it can still be had and isn't the halted release again. */
  #previous({ state: { entry } }: NodePlan): Goal | undefined {
    const previous = entry?.previous;
    if (
      !previous?.bundle ||
      previous.bundle === entry?.bundle ||
      previous.source?.ephemeral !== entry?.source?.ephemeral
    )
      return undefined;
    if (previous.release === entry?.release || !this.#input.snapshot.history?.hasBundle(previous.bundle))
      return undefined;
    return { kind: 'previous', assignment: previous };
  }

  /** What a node gets from a target whose current release it may not take. `undefined` passes it to the next. */
  #behindGate(plan: NodePlan, target: ServingTarget): Goal | undefined {
    const { entry } = plan.state;
    const { stable } = target.serving;
    if (this.#mustRollBack(plan, target)) {
      this.rollingBack.add(plan);
      const from = entry?.previous?.source;
      const isBlamed =
        stable && from?.configHash === entry?.source?.configHash && this.#hasBlamedRevision(plan, target);
      const previous = from?.uid === target.uid && !isBlamed ? this.#previous(plan) : undefined;
      if (previous) return previous;
    } else if (entry?.source?.uid === target.uid) {
      return stable && hasRelease(plan, stable) ? goalFrom(target, stable, plan) : KEEP;
    } else if (
      this.#inherited(plan)?.target === target &&
      this.#inherited(plan)?.hash !== stable?.configHash
    ) {
      return holdBehindGate(target);
    }
    return stable ? goalFrom(target, stable, plan) : this.#beforeOverride(plan, target);
  }

  /** What a node that leaves an override had from the target, unless that is the halted release. */
  #beforeOverride({ state: { entry } }: NodePlan, { uid, record }: ServingTarget): Goal | undefined {
    const previous = entry?.source?.ephemeral ? entry.previous : undefined;
    if (!previous?.bundle || previous.source?.uid !== uid || uid === entry?.source?.uid) return undefined;
    const failed = record.halt?.examples.some(({ bundle }) => bundle === previous.bundle);
    if (failed || (record.halt && previous.release === record.current?.id)) return undefined;
    const available = this.#input.snapshot.history?.hasBundle(previous.bundle);
    return available ? { kind: 'previous', assignment: previous } : undefined;
  }

  /** What the origin of the node's files says, before any candidate is heard. */
  #fromOrigin(plan: NodePlan): Goal | undefined {
    const source = plan.state.entry?.source;
    const origin = source ? this.#byUid.get(source.uid) : this.#inherited(plan)?.target;
    const live = origin !== undefined && !origin.deleted;
    return (
      holdForInvalid(origin) ??
      (source && !source.ephemeral && !live && this.#input.leaving ? KEEP : undefined)
    );
  }

  /** Files go only when the target that they came from is known to have let go of the node. */
  #withoutCandidate(plan: NodePlan): Goal {
    const { entry } = plan.state;
    if (this.rollingBack.has(plan)) {
      const had = entry?.previous?.bundle;
      const lost = had !== undefined && !this.#input.snapshot.history?.hasBundle(had);
      return this.#previous(plan) ?? (lost ? KEEP : NOTHING);
    }
    if (!entry?.bundle) return plan.winner && !entry?.remove ? KEEP : NOTHING;
    const uid = entry.source?.uid ?? '';
    const live = this.#byUid.get(uid)?.deleted === false;
    const known = live || (this.#input.records.has(uid) && !this.#input.leaving);
    return known && (!plan.winner || entry.source?.ephemeral) ? NOTHING : KEEP;
  }

  /** The stable release, for a node that got the retracted one with no budget and no action. */
  #retraction(plan: NodePlan): Goal | undefined {
    const { winner, state } = plan;
    const { retracts } = winner?.record.current ?? {};
    const { stable } = winner?.serving ?? {};
    if (!winner || !stable || !retracts || state.entry?.release !== retracts || state.entry.slot)
      return undefined;
    if (hasRelease(plan, stable)) return undefined;
    this.retracting.add(plan);
    return goalFrom(winner, stable, plan);
  }

  choose(plan: NodePlan): Goal {
    const { kccProblem } = this.#input;
    if (kccProblem) {
      const concerned = plan.state.progress !== 'unasked' || this.#input.targets.length > 0;
      return concerned
        ? { kind: 'held', fault: { ...kccProblem, reason: 'MatchMoreOrLessThanOneKCC' } }
        : NOTHING;
    }
    const settled = this.#fromOrigin(plan);
    if (settled) return settled;
    const retraction = this.#retraction(plan);
    if (retraction) return retraction;
    for (const target of plan.candidates) {
      const gate = this.#gateOf(plan, target);
      plan.gate ??= gate;
      const goal = gate ? this.#behindGate(plan, target) : goalFrom(target, target.serving.current, plan);
      if (goal) return holdUnrecorded(plan, goal, this.#forInvalid) ?? goal;
    }
    return this.#withoutCandidate(plan);
  }
}
