/** The limits that span streams, as they stand during one schedule: NodeDisruptionBudgets, and the share that is drained. */
import { listExamples } from '../../api/limits.ts';
import { byIdentity } from '../../api/maps.ts';
import type { FleetNode } from '../../api/node.ts';
import { timestamp } from '../../api/object.ts';
import type { Snapshot } from '../../desired/snapshot.ts';
import { amountOf } from '../budget.ts';
import { Clock } from '../clock.ts';
import { covers, describeFreeze, disruptionBudgetsIn, type DisruptionBudget } from './budgets.ts';
import { changesOn, isGoingOn, isHealthy, isJoining, type Change } from './changes.ts';
import { openingOf, type Opening } from './windows.ts';

/** The share of the nodes that may be drained or rebooting at once, where no `maxUnavailable` says otherwise. */
const DEFAULT_SHARE = '10%';

/** Some of the fleet's nodes, and those of them that use up a limit. */
export class Usage {
  nodes = 0;
  limit = Infinity;
  /** The nodes that a change has to wait for. */
  readonly unavailable = new Set<string>();
  /** Those that a way back has to wait for. */
  readonly changing = new Set<string>();

  /** Gives the nodes that are in the way, if the limit leaves no room. A node that is unavailable already takes none. */
  blockers(node: FleetNode, goesBack: boolean): ReadonlySet<string> | undefined {
    const counted = goesBack ? this.changing : this.unavailable;
    return counted.size >= this.limit && !this.unavailable.has(node.facts.name) ? counted : undefined;
  }

  take({ facts }: FleetNode): void {
    for (const nodes of [this.unavailable, this.changing]) nodes.add(facts.name);
  }
}

/** A set that is full no longer changes much, so thousands of nodes share one message. */
const examplesOf = byIdentity((nodes: ReadonlySet<string>) => listExamples([...nodes].sort()));

export class FleetLimits {
  /** Its `wakeAt` is when a count changes by time alone. */
  readonly clock: Clock;
  readonly #snapshot: Snapshot;
  readonly #budgets: DisruptionBudget[];
  readonly #byStream = new Map<string, DisruptionBudget[]>();
  readonly #drains = new Map<string, Usage>();
  /** The nodes that this schedule has given a drain or a reboot, which no NodeConfigState shows yet. */
  readonly #cleared = new Set<string>();

  constructor(snapshot: Snapshot, now: number) {
    [this.#snapshot, this.#budgets, this.clock] = [snapshot, disruptionBudgetsIn(snapshot), new Clock(now)];
  }

  readonly openingOf = byIdentity(({ schedules }: DisruptionBudget): Opening | undefined =>
    schedules.length > 0 ? openingOf(schedules, this.clock.now) : undefined,
  );

  readonly usageOf = byIdentity((budget: DisruptionBudget) => this.#measure(budget, () => true));

  /** The same without the nodes that only wait for their turn to be drained or rebooted. */
  readonly #begunOf = byIdentity((budget: DisruptionBudget) =>
    this.#measure(budget, ({ entry, files }) => files !== 'draining' || entry.clearance !== undefined),
  );

  #measure(budget: DisruptionBudget, counts: (change: Change) => boolean): Usage {
    const usage = new Usage();
    for (const node of this.#snapshot.nodes.values()) {
      if (!budget.selects(node)) continue;
      const { name } = node.facts;
      const changes = changesOn(this.#snapshot, name).filter(
        (change) =>
          !change.entry.joining && this.budgetsOf(change.entry.name).includes(budget) && counts(change),
      );
      const isOut = (!node.ready || node.cordoned) && !isJoining(this.#snapshot.history?.stateOf(name));
      this.#count(usage, node, changes, isOut === true);
    }
    if (budget.maxUnavailable !== undefined) usage.limit = amountOf(budget.maxUnavailable, usage.nodes);
    return usage;
  }

  get budgets(): readonly DisruptionBudget[] {
    return this.#budgets;
  }

  budgetsOf(stream: string): DisruptionBudget[] {
    const known =
      this.#byStream.get(stream) ?? this.#budgets.filter((one) => covers(one, stream, this.#snapshot));
    this.#byStream.set(stream, known);
    return known;
  }

  whyFrozen(stream: string, node: FleetNode): string | undefined {
    const paused = this.budgetsOf(stream).find((budget) => budget.paused && budget.selects(node));
    return paused && describeFreeze(paused);
  }

  whyInvalid(stream: string, node: FleetNode): string | undefined {
    const invalid = this.budgetsOf(stream).find(
      (budget) => budget.problems.length > 0 && budget.selects(node),
    );
    return invalid && `the NodeDisruptionBudget ${invalid.name} is invalid: ${invalid.problems.join('; ')}`;
  }

  /** Has `clock` plan again when a window opens or closes. */
  whyClosed(stream: string, node: FleetNode, clock: Clock): string | undefined {
    for (const budget of this.budgetsOf(stream)) {
      const opening = budget.selects(node) && this.openingOf(budget);
      if (!opening) continue;
      clock.hasCome(opening.openUntil ?? opening.next);
      if (opening.openUntil === undefined)
        return `the next window of the NodeDisruptionBudget ${budget.name} opens at ${timestamp(opening.next)}`;
    }
    return undefined;
  }

  /** A node that `hasSlot` is checked again before its drain or reboot, since a budget may be newer than the slot. */
  whyFull(stream: string, node: FleetNode, goesBack: boolean, hasSlot = false): string | undefined {
    for (const budget of this.#limiting(stream, node)) {
      const usage = hasSlot ? this.#begunOf(budget) : this.usageOf(budget);
      const blockers = usage.blockers(node, goesBack);
      if (blockers)
        return (
          `the NodeDisruptionBudget ${budget.name} allows ${usage.limit} unavailable, ` +
          `and waits for ${examplesOf(blockers)}`
        );
    }
    return undefined;
  }

  /** Counts a node that has been given a slot. */
  take(stream: string, node: FleetNode): void {
    for (const budget of this.#limiting(stream, node)) this.usageOf(budget).take(node);
  }

  whyTooManyDrains(stream: string, node: FleetNode, goesBack: boolean): string | undefined {
    if (this.#limiting(stream, node).length > 0 || !node.ready) return undefined;
    const usage = this.#drainsOf(stream);
    const blockers = usage.blockers(node, goesBack);
    return (
      blockers &&
      `a tenth of the nodes may be drained or rebooting at a time, so it waits for ${examplesOf(blockers)}: ` +
        "a NodeDisruptionBudget's maxUnavailable sets another limit"
    );
  }

  /** Counts a node whose drain or reboot begins. */
  takeDrain(own: string, node: FleetNode): void {
    for (const budget of this.#limiting(own, node)) this.#begunOf(budget).take(node);
    this.#cleared.add(node.facts.name);
    for (const [stream, usage] of this.#drains)
      if (this.#limiting(stream, node).length === 0) usage.take(node);
  }

  /** Whether the node is well, and yet has our cordon, which is about to be lifted or serves another stream. */
  isStillDrained(node: FleetNode): boolean {
    return node.drained === true && isHealthy(node, this.#snapshot.history?.stateOf(node.facts.name));
  }

  #limiting(stream: string, node: FleetNode): DisruptionBudget[] {
    return this.budgetsOf(stream).filter(
      (budget) => budget.maxUnavailable !== undefined && budget.selects(node),
    );
  }

  #count(usage: Usage, node: FleetNode, changes: readonly Change[], isOut: boolean): void {
    const { name } = node.facts;
    usage.nodes++;
    if (isOut || changes.length > 0) usage.unavailable.add(name);
    if (changes.some((change) => isGoingOn(change, node, this.#snapshot, this.clock)))
      usage.changing.add(name);
  }

  /** The drains and reboots among the nodes for which no `maxUnavailable` limits this stream. */
  #drainsOf(stream: string): Usage {
    const known = this.#drains.get(stream);
    if (known) return known;
    const usage = new Usage();
    for (const node of this.#snapshot.nodes.values()) {
      if (this.#limiting(stream, node).length > 0) continue;
      const { name } = node.facts;
      const cleared = changesOn(this.#snapshot, name).filter(({ entry }) => entry.clearance);
      const changes = cleared.filter(({ entry }) => !entry.joining);
      this.#count(usage, node, changes, cleared.length === 0 && this.isStillDrained(node));
      if (this.#cleared.has(name)) usage.take(node);
    }
    usage.limit = amountOf(DEFAULT_SHARE, usage.nodes);
    this.#drains.set(stream, usage);
    return usage;
  }
}
