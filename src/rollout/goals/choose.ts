/** Chooses where each node is headed: its winner's current release, unless a canary, a pause or a halt says no. */
import { compareUtf8 } from '../../api/go-json.ts';
import type { CncEntry } from '../../api/kinds/katalyst.ts';
import { isRestart } from '../../api/kinds/node-config-state.ts';
import { byIdentity, byKey } from '../../api/maps.ts';
import { keyOf } from '../../api/object.ts';
import { overriddenAbove, renderedBy, wonBy } from '../../desired/desired.ts';
import type { StreamInput } from '../../desired/stream-input.ts';
import type { DesiredStream, ReleasePlan, ServingTarget, TargetPlan } from '../../desired/types.ts';
import type { Fault, Rendered } from '../../render/release.ts';
import { typeName } from '../../resolve/kccs.ts';
import type { Budget } from '../budget.ts';
import { firstGate, type Gate } from '../gates.ts';
import { hasRelease, tookCurrent } from '../release/states.ts';
import type { Goal, GoalNode, ObservedNode } from '../types.ts';
import { isLimited, pickCanary, type Canary } from './canary.ts';
import { holdBehindGate, holdForInvalid, holdUnrecorded } from './unknown-past.ts';

const KEEP: Goal = { kind: 'keep' };
const NOTHING: Goal = { kind: 'nothing' };

/** Nodes with equal files share one goal, and so all that follows from it: a plan of 5,000 nodes stays small. */
const goalsOf = byIdentity((target: ServingTarget) =>
  byKey((release: ReleasePlan) =>
    byKey((rendered: Rendered): Goal => {
      if (!rendered.ok) return { kind: 'held', fault: rendered.fault };
      const { hash, name: bundle } = rendered.bundle;
      const assignment = {
        hash,
        bundle,
        attempt: target.record.attempt,
        source: release.source,
        release: release.id,
      };
      return { kind: 'bundle', target, release, rendered, assignment };
    }),
  ),
);

export function goalFrom(target: ServingTarget, release: ReleasePlan, plan: ObservedNode): Goal {
  return goalsOf(target)(release)(renderedBy(release, plan));
}

type Choice = Pick<GoalNode, 'goal' | 'gate' | 'undoing'>;

class GoalChooser {
  readonly #stream: DesiredStream<ObservedNode>;
  readonly #input: StreamInput;
  readonly #budget?: Budget;
  readonly #byUid: Map<string, TargetPlan>;
  readonly #byKey: Map<string, TargetPlan>;
  readonly #forInvalid?: Goal;

  constructor(stream: DesiredStream<ObservedNode>, budget: Budget | undefined) {
    const { input, targets } = stream;
    [this.#stream, this.#input] = [stream, input];
    this.#budget = budget;
    this.#byUid = new Map(targets.map((target) => [target.uid, target]));
    this.#byKey = new Map(targets.map((target) => [keyOf(target.ref), target]));
    const byName = targets.toSorted((a, b) => compareUtf8(keyOf(a.ref), keyOf(b.ref)));
    this.#forInvalid = byName.map(holdForInvalid).find(Boolean);
  }

  readonly #canaryOf = byIdentity((target: ServingTarget): Canary => {
    const { spec, current } = target.serving;
    const won = wonBy(this.#stream, target).map((plan) => ({
      node: plan.node,
      hasRevision: this.#hasRevision(plan, target),
    }));
    // A canary node keeps its place while someone debugs it.
    for (const { node, state } of overriddenAbove(this.#stream, target)) {
      const { source, previous } = state.entry ?? {};
      const had = source?.ephemeral ? previous?.source : source;
      if (had?.uid === target.uid && had.configHash === current.configHash)
        won.push({ node, hasRevision: true });
    }
    return pickCanary(spec, won, this.#budget?.waves);
  });

  /** What Katalyst's controller gave a node that we have given nothing yet, and the target that it came from. */
  #inherited({ state }: ObservedNode): (CncEntry & { target?: TargetPlan }) | undefined {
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

  #hasRevision(plan: ObservedNode, target: ServingTarget): boolean {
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
    const rendered = report?.bundle === undefined ? undefined : current.render(plan.node.facts);
    return rendered?.ok === true && rendered.bundle.name === report?.bundle;
  }

  #gateOf(plan: ObservedNode, target: ServingTarget): Gate | undefined {
    const limited = this.#input.snapshot.history && isLimited(target) && !this.#hasRevision(plan, target);
    return firstGate('target', plan, { target, canary: limited ? this.#canaryOf(target) : undefined });
  }

  /** Whether the node has the revision that the halt is blamed on, and that isn't the stable release's revision too. */
  #hasBlamedRevision({ state: { entry } }: ObservedNode, { uid, record }: ServingTarget): boolean {
    const { halt, current, stable } = record;
    const { source, undo, release } = entry ?? {};
    if (!halt?.blamesRevision || source?.uid !== uid || source.configHash !== current?.configHash)
      return false;
    return stable ? stable.configHash !== current.configHash : !undo && release !== undefined;
  }

  /**
   * Whether a halt takes the node back. One that has reverted already keeps its entry, so that its failure still shows.
   * One that got its files from an earlier release goes back only if its revision or its bundle failed on another node.
   */
  #mustRollBack(plan: ObservedNode, target: ServingTarget): boolean {
    const { halt, current } = target.record;
    const { entry, progress } = plan.state;
    if (!halt || !this.#budget?.autoRollback || (progress === 'reverted' && !isRestart(entry))) return false;
    if (this.#hasBlamedRevision(plan, target)) return true;
    if (!tookCurrent(plan, target)) return false;
    return entry?.release === current?.id || halt.examples.some(({ bundle }) => bundle === entry?.bundle);
  }

  /**
   * What the node had before, if that is still stored and is no halted release either. A node that has been rolled
   * back never returns to what it was taken off, or two halts would pass it to and fro.
   */
  #previous({ state: { entry } }: ObservedNode): Goal | undefined {
    const { previous, bundle, release, source, undo } = entry ?? {};
    if (!previous?.bundle || undo || previous.bundle === bundle || previous.release === release)
      return undefined;
    const { halt, current } = this.#byUid.get(previous.source?.uid ?? '')?.record ?? {};
    if ((halt && previous.release === current?.id) || previous.source?.ephemeral !== source?.ephemeral)
      return undefined;
    const isStored = this.#input.snapshot.history?.hasBundle(previous.bundle);
    return isStored ? { kind: 'previous', assignment: previous } : undefined;
  }

  /** What a node gets from a target whose current release it may not take. `undefined` passes it to the next. */
  #behindGate(plan: ObservedNode, target: ServingTarget, rollsBack: boolean): Goal | undefined {
    const { entry } = plan.state;
    const { stable } = target.serving;
    if (rollsBack) {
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
  #beforeOverride({ state: { entry } }: ObservedNode, { uid, record }: ServingTarget): Goal | undefined {
    const previous = entry?.source?.ephemeral ? entry.previous : undefined;
    if (!previous?.bundle || previous.source?.uid !== uid || uid === entry?.source?.uid) return undefined;
    const failed = record.halt?.examples.some(({ bundle }) => bundle === previous.bundle);
    if (failed || (record.halt && previous.release === record.current?.id)) return undefined;
    const available = this.#input.snapshot.history?.hasBundle(previous.bundle);
    return available ? { kind: 'previous', assignment: previous } : undefined;
  }

  /** A node keeps files that came from an invalid target with no record, or from one whose KCC or CRD is being deleted. */
  #keptForSource(plan: ObservedNode): Goal | undefined {
    const source = plan.state.entry?.source;
    const origin = source ? this.#byUid.get(source.uid) : this.#inherited(plan)?.target;
    const live = origin !== undefined && !origin.deleted;
    return (
      holdForInvalid(origin) ??
      (source && !source.ephemeral && !live && this.#input.leaving ? KEEP : undefined)
    );
  }

  /** A node loses its files only if we know that their target was deleted, or no longer selects it. */
  #withoutCandidate(plan: ObservedNode, rollsBack: boolean): Goal {
    const { entry } = plan.state;
    if (rollsBack) {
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
  #retraction(plan: ObservedNode): Goal | undefined {
    const { winner, state } = plan;
    const { retracts } = winner?.record.current ?? {};
    const { stable } = winner?.serving ?? {};
    if (!winner || !stable || !retracts || state.entry?.release !== retracts || state.entry.slot)
      return undefined;
    return hasRelease(plan, stable) ? undefined : goalFrom(winner, stable, plan);
  }

  choose(plan: ObservedNode): Choice {
    const { kccProblem, targets } = this.#input;
    if (kccProblem) {
      const concerned = plan.state.progress !== 'unasked' || targets.length > 0;
      const fault: Fault = { ...kccProblem, reason: 'MatchMoreOrLessThanOneKCC' };
      return { goal: concerned ? { kind: 'held', fault } : NOTHING };
    }
    const settled = this.#keptForSource(plan);
    if (settled) return { goal: settled };
    const retraction = this.#retraction(plan);
    if (retraction) return { goal: retraction, undoing: 'retraction' };

    let first: Gate | undefined;
    let undoing: Choice['undoing'];
    for (const target of plan.candidates) {
      const gate = this.#gateOf(plan, target);
      const rollsBack = this.#mustRollBack(plan, target);
      first ??= gate;
      if (rollsBack) undoing = 'rollback';
      const goal = gate
        ? this.#behindGate(plan, target, rollsBack)
        : goalFrom(target, target.serving.current, plan);
      if (goal) return { goal: holdUnrecorded(plan, goal, this.#forInvalid) ?? goal, gate: first, undoing };
    }
    return { goal: this.#withoutCandidate(plan, undoing !== undefined), gate: first, undoing };
  }
}

export function chooseGoals(
  stream: DesiredStream<ObservedNode>,
  budget: Budget | undefined,
): DesiredStream<GoalNode> {
  const chooser = new GoalChooser(stream, budget);
  const nodes = stream.nodes.map((plan): GoalNode => {
    const { node, candidates, winner, rendered, state, watched } = plan;
    const { goal, gate, undoing } = chooser.choose(plan);
    // With every field named here, V8 keeps them all within the object, which a spread would not.
    return { node, candidates, winner, rendered, state, watched, goal, gate, undoing };
  });
  return { ...stream, nodes };
}
