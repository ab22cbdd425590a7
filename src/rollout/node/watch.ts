/**
 * The cluster's view of a changed node. An agent's report isn't enough: a runtime can pass its probe and still leave
 * the Node not Ready. So a node that was Ready when it got a bundle is watched:
 *
 * 1. Once it has loaded the files, it must stay Ready for `minReady` and pass its tests. Then its slot is free.
 * 2. If it stops being Ready before `watchFor` has passed, it is suspect, and holds a slot again.
 * 3. After `notReadyTimeout`, or when it fails a test, it is sent back to what it had.
 * 4. If it is well again on the earlier files, the change is to blame, and the node has failed.
 *
 * Each step is noted in the node's entry, so that a new controller, and every command, goes on from there.
 */
import { formatDuration } from '../../api/duration.ts';
import { jsonEqual } from '../../api/json.ts';
import type { Verification } from '../../api/kinds/config-stream.ts';
import {
  isRestart,
  type QueryNote,
  type SentBack,
  type StreamEntry,
  type Watch,
} from '../../api/kinds/node-config-state.ts';
import { abridge } from '../../api/limits.ts';
import type { FleetNode } from '../../api/node.ts';
import { exactTime } from '../../api/object.ts';
import type { PodTestResult } from '../../desired/snapshot.ts';
import type { Budget } from '../budget.ts';
import type { Clock } from '../clock.ts';
import { judgeQueries, type QueryContext } from './queries.ts';
import { assignmentOf, asStored, filesProgress, progressOf, withoutNotes, type NodeState } from './states.ts';
import {
  judgeCondition,
  judgePod,
  POD_TESTS,
  podTestOf,
  unmetConditions,
  type PodTest,
  type TestOutcome,
} from './verify.ts';

const MAX_MESSAGE_LENGTH = 1024;

export interface WatchContext {
  budget: Budget;
  clock: Clock;
  /** Whether most of the nodes that weren't changed are down too. */
  isOutage: () => boolean;
  hasBundle: (name: string) => boolean;
  /** Whether a kubelet holds the node's Lease. Gives `undefined` while that isn't known. */
  hasKubelet: (node: string) => boolean | undefined;
  /** Asks for a test pod, and says how it stands. It is absent where the install permits none. */
  runPod?: (test: PodTest) => PodTestResult | undefined;
  /** It is absent where the controller has no Prometheus. */
  askPrometheus?: QueryContext['ask'];
}

/** A node's entry after one look at it, and what it now waits for. */
interface Step {
  entry: StreamEntry;
  awaits?: string;
}

/** Whether `watchFor` has passed over a node that is well. Later trouble isn't blamed on the change. */
export function isWatchOver({ result, loadedAt }: Watch, { watchForMs }: Budget, clock: Clock): boolean {
  return result !== undefined && loadedAt !== undefined && clock.hasLasted(loadedAt, watchForMs);
}

class NodeWatch {
  readonly #now: string;

  constructor(
    readonly node: FleetNode,
    readonly state: NodeState,
    readonly entry: StreamEntry,
    readonly context: WatchContext,
  ) {
    this.#now = exactTime(context.clock.now);
  }

  #noting(watch: Watch, awaits?: string): Step {
    return { entry: { ...this.entry, watch }, awaits };
  }

  #sendBack(watch: Watch, cause: Pick<SentBack, 'reason' | 'message' | 'podTest'>): Step {
    const message = abridge(cause.message, MAX_MESSAGE_LENGTH);
    const sentBack = { from: assignmentOf(this.entry), ...cause, message, at: this.#now };
    // A restart has changed no file, so there are no earlier ones to try.
    if (isRestart(this.entry))
      return { entry: { ...this.entry, watch, sentBack: { ...sentBack, failed: true } } };
    const back = this.entry.previous?.bundle;
    if (back !== undefined && !this.context.hasBundle(back))
      return this.#noting(watch, `${cause.message}, and the files that it had are no longer stored`);
    return {
      entry: { ...this.entry, watch, sentBack, clearance: undefined },
      awaits: `${message}, so it is being sent back`,
    };
  }

  /** While the agent is at work, its own probe and revert are in charge. So the timeout runs from the load. */
  whileNotReady(before: Watch): Step {
    const { budget, clock, isOutage } = this.context;
    const inOutage = isOutage() || undefined;
    const notReadySince = (before.inOutage && !inOutage ? undefined : before.notReadySince) ?? this.#now;
    const watch = {
      ...before,
      notReadySince,
      inOutage,
      result: undefined,
      podSince: undefined,
      queries: undefined,
    };
    if (inOutage) return this.#noting(watch, 'the Node is not Ready, but nor are most of the unchanged ones');
    const timedOut = [notReadySince, watch.loadedAt].every(
      (since) => since !== undefined && clock.hasLasted(since, budget.notReadyTimeoutMs),
    );
    if (!timedOut) return this.#noting(watch, 'the Node has stopped being Ready since the change');
    const message = `the Node was not Ready for ${formatDuration(budget.notReadyTimeoutMs)} after the change`;
    return this.#sendBack(watch, { reason: 'NodeNotReady', message });
  }

  /** Gives the outcome, and whether the pod exists. */
  #runPod(test: Verification, round: string | undefined, since: string | undefined): [TestOutcome, boolean] {
    const { runPod, clock } = this.context;
    if (!runPod) return [{ kind: 'inconclusive' }, false];
    const result = runPod(podTestOf(this.entry, this.state.name, test, round));
    return [judgePod(test, result, since, clock), result !== undefined && result.outcome !== 'uncreated'];
  }

  /** Gives what the node waits for, if it hasn't been Ready on the files for `minReady`. */
  #awaitsMinReady(readySince: string): string | undefined {
    const { budget, clock } = this.context;
    if (clock.hasLasted(readySince, budget.minReadyMs)) return undefined;
    return `it has to stay Ready for ${formatDuration(budget.minReadyMs)}`;
  }

  #runQueries({ queries, loadedAt = this.#now, recoveredAt: round = loadedAt }: Watch): {
    outcome: TestOutcome;
    note?: QueryNote;
  } {
    const { budget, clock, askPrometheus: ask } = this.context;
    if (!ask) return { outcome: { kind: 'inconclusive' } };
    const message = this.#awaitsMinReady(round);
    if (message) return { outcome: { kind: 'pending', message } };
    const tests = budget.verify.filter(({ prometheus }) => prometheus);
    return judgeQueries(tests, queries, { node: this.state.name, entry: this.entry, round, clock, ask });
  }

  /** A `nodeCondition` test applies for the whole of `watchFor`. The others aren't run again once the node has passed. */
  #runTests(before: Watch): { watch: Watch; outcomes: TestOutcome[] } {
    const { budget, clock } = this.context;
    const { failedBefore = [], result, recoveredAt, loadedAt } = before;
    const unmet = unmetConditions(budget.verify, this.node).filter(
      (type) => !result || !failedBefore.includes(type),
    );
    const unmetSince = unmet.length > 0 ? (before.unmetSince ?? this.#now) : undefined;
    let { podSince } = before;
    let asked: { outcome: TestOutcome; note?: QueryNote } | undefined;
    const outcomes = budget.verify.map((test): TestOutcome => {
      if (test.nodeCondition) {
        if (!unmet.includes(test.nodeCondition.type)) return { kind: 'passed' };
        return judgeCondition(test, this.node, { since: unmetSince, failedBefore, clock });
      }
      if (result) return { kind: 'passed' };
      if (test.prometheus) return (asked ??= this.#runQueries(before)).outcome;
      if (failedBefore.includes(POD_TESTS)) return { kind: 'inconclusive' };
      const [outcome, exists] = this.#runPod(test, recoveredAt ?? loadedAt, podSince);
      if (exists && outcome.kind === 'pending') podSince ??= this.#now;
      return outcome;
    });
    return { watch: { ...before, unmetSince, podSince, queries: asked?.note }, outcomes };
  }

  whileReady(before: Watch): Step {
    const { budget, hasKubelet } = this.context;
    const recoveredAt = before.notReadySince && before.loadedAt ? this.#now : before.recoveredAt;
    const ready = { ...before, notReadySince: undefined, inOutage: undefined, recoveredAt };
    const hasRealKubelet = ready.first && hasKubelet(this.state.name);
    if (ready.loadedAt === undefined) return this.#noting(ready);

    const { watch, outcomes } = this.#runTests(ready);
    const verifying = { ...watch, result: undefined, podSince: watch.result ? undefined : watch.podSince };
    const failedAt = outcomes.findIndex(({ kind }) => kind === 'failed');
    const unpassed = outcomes[failedAt] ?? outcomes.find(({ kind }) => kind === 'pending');
    if (unpassed?.kind === 'pending') return this.#noting(verifying, unpassed.message);
    if (unpassed?.kind === 'failed') {
      const podTest = budget.verify[failedAt]?.pod ? failedAt : undefined;
      return this.#sendBack(verifying, { reason: 'VerifyFailed', message: unpassed.message, podTest });
    }
    if (watch.result) return this.#noting(watch);
    const awaits = this.#awaitsMinReady(recoveredAt ?? ready.loadedAt);
    if (awaits) return this.#noting(watch, awaits);

    // `first` stays set only if the next node has to wait `FIRST_NODE_MS`: it has a real kubelet, and no pod test passed.
    const podPassed = budget.verify.some(({ pod }, i) => pod && outcomes[i]?.kind === 'passed');
    if (watch.first && !podPassed && hasRealKubelet === undefined) return this.#noting(watch);
    const result = outcomes.every(({ kind }) => kind === 'passed') ? 'Passed' : 'Inconclusive';
    const first = watch.first && !podPassed && hasRealKubelet;
    return this.#noting({
      ...watch,
      first,
      result,
      unmetSince: undefined,
      podSince: undefined,
      queries: undefined,
    });
  }

  /** Gives the node the change again, since its trouble has turned out to lie elsewhere. */
  #giveAgain(...tests: string[]): Step {
    const { first, failedBefore = [] } = this.entry.watch ?? {};
    const all = [...failedBefore, ...tests];
    const slot = { ...this.entry.slot, since: this.#now };
    const watch = { first, failedBefore: all.length > 0 ? all : undefined };
    return { entry: { ...this.entry, slot, watch, sentBack: undefined, clearance: undefined } };
  }

  whileSentBack(sentBack: SentBack): Step {
    const { files, ready, report } = this.state;
    const noting = (notes: Partial<SentBack>, awaits?: string): Step => ({
      entry: { ...this.entry, sentBack: { ...sentBack, ...notes } },
      awaits: awaits && `${sentBack.message}, ${awaits}`,
    });
    if (files === 'reverted') {
      const message = `${sentBack.message}, and going back failed too: ${report?.reason}: ${report?.message}`;
      return noting({ failed: true, message: abridge(message, MAX_MESSAGE_LENGTH) });
    }
    // An agent acknowledges before it acts, so this Node has recovered on the new files.
    if ((files === 'given' || files === 'draining') && ready && sentBack.reason === 'NodeNotReady')
      return this.#giveAgain();
    if (files !== 'loaded') return noting({}, 'so it is being sent back');
    if (!ready) return noting({}, 'and it is not Ready on the earlier files either');
    if (sentBack.reason === 'NodeNotReady' && this.context.isOutage())
      return noting({}, 'but nor are most of the unchanged ones');

    const test = this.context.budget.verify[sentBack.podTest ?? -1];
    if (!test?.pod) return noting({ failed: true });
    const [outcome, exists] = this.#runPod(test, sentBack.at, sentBack.podSince);
    if (outcome.kind === 'passed') return noting({ failed: true });
    if (outcome.kind !== 'pending') return this.#giveAgain(POD_TESTS);
    const podSince = sentBack.podSince ?? (exists ? this.#now : undefined);
    return noting({ podSince }, 'so it was sent back, and is being tested on the earlier files');
  }

  /** A reboot of kcc's own is no trouble, so the watch goes on afterwards as if no time had passed. */
  #afterReboot({ rebootingSince, ...watch }: Watch): Watch {
    if (rebootingSince === undefined) return watch;
    const tookMs = this.context.clock.now - Date.parse(rebootingSince);
    const times = (['loadedAt', 'notReadySince', 'recoveredAt', 'unmetSince', 'podSince'] as const).map(
      (key) => {
        const time = watch[key];
        return [key, time && exactTime(Date.parse(time) + tookMs)] as const;
      },
    );
    return { ...watch, ...Object.fromEntries(times) };
  }

  step(stored: Watch): Step {
    const { entry, state } = this;
    if (state.leaving && !state.ready) {
      return { entry: withoutNotes(asStored(entry)) };
    }
    if (entry.sentBack) return this.whileSentBack(entry.sentBack);
    if (state.rebooting)
      return this.#noting(
        { ...stored, rebootingSince: stored.rebootingSince ?? this.#now },
        'it is rebooting',
      );
    const before = this.#afterReboot(stored);
    const watch = {
      ...before,
      loadedAt: before.loadedAt ?? (state.files === 'loaded' ? this.#now : undefined),
    };
    return state.ready ? this.whileReady(watch) : this.whileNotReady(watch);
  }
}

/** Whether the change has touched the node, and its trouble would still be put down to the change. */
export function isWatched({ entry, files, notReadySince }: NodeState, budget: Budget, clock: Clock): boolean {
  if (!entry?.watch || entry.sentBack?.failed) return false;
  if (entry.sentBack || (entry.watch.notReadySince && files !== 'reverted')) return true;
  if (files !== 'applying' && files !== 'loaded') return false;
  if (entry.watch.rebootingSince || !isWatchOver(entry.watch, budget, clock)) return true;
  // The Node may have gone down within its watch while no controller was looking.
  const downAfterMs = (notReadySince ?? Infinity) - Date.parse(entry.watch.loadedAt ?? '');
  return downAfterMs > -1000 && downAfterMs < budget.watchForMs;
}

/** Takes one look at a watched node. If its entry needs new notes, the result has them, and is `noted`. */
export function watchNode(node: FleetNode, state: NodeState, context: WatchContext): NodeState {
  const { entry: before, report } = state;
  if (!before?.watch) return state;
  // Most watched nodes are well, and have nothing left to show.
  const isCalm = state.ready && !state.rebooting && !before.watch.rebootingSince;
  if (before.watch.result && isCalm && !context.budget.verify.some((test) => test.nodeCondition))
    return state;
  const step = new NodeWatch(node, state, before, context).step(before.watch);
  if (jsonEqual(step.entry, before)) return { ...state, awaits: step.awaits };
  const { entry, awaits } = step;
  const files = filesProgress(asStored(entry), report);
  const pods = files === 'loaded' && !entry.sentBack ? state.pods : undefined;
  return { ...state, entry, awaits, files, pods, noted: true, progress: progressOf({ entry, files, pods }) };
}
