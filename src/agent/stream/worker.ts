/** The one loop that makes a stream what its entry asks for. Nothing else touches the stream's files. */
import type { StreamEntry, StreamReport } from '../../api/kinds/node-config-state.ts';
import { messageOf, ok } from '../../api/result.ts';
import { backoffMs } from '../../kube/backoff.ts';
import { withTimeout } from '../actions/step.ts';
import { begin, SOURCE_TIMEOUT_MS, type Disruption } from '../apply/begin.ts';
import { resume } from '../apply/recover.ts';
import { runTransaction } from '../apply/transaction.ts';
import { failed, failedWrite, REFUSALS, type Failure, type Fallible } from '../failure.ts';
import { DriftGuard } from './drift.ts';
import { DriftWatch } from './drift-watch.ts';
import type { LocalStream } from './local-stream.ts';
import { streamReport } from './report.ts';
import { RequestTracker } from './request.ts';
import { isObserving, isSameRequest, requestOf, type Request, type Transaction } from './state.ts';

export interface WorkerHooks {
  reportNow(): void;
  /** Reports after a delay, so that a quick change costs only one status write. */
  reportSoon(): void;
}

/** A failure of the disk or the network, and the wait before the next try. */
class Retry {
  retried?: Failure;
  private failures = 0;
  private timer?: NodeJS.Timeout;

  constructor(private readonly onDue: () => void) {}

  get waiting(): boolean {
    return this.timer !== undefined;
  }

  /** Whether the failure is a new one. */
  after(retried: Failure): boolean {
    const isNew = retried.message !== this.retried?.message;
    this.retried = retried;
    clearTimeout(this.timer);
    const due = (): void => {
      this.timer = undefined;
      this.onDue();
    };
    this.timer = setTimeout(due, backoffMs(++this.failures, 200, 10_000));
    return isNew;
  }

  reset(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.retried = undefined;
    this.failures = 0;
  }
}

export class StreamWorker {
  private readonly tracker: RequestTracker;
  private running?: Promise<void>;
  private woken = false;
  private held = false;
  /** The agent was down or the stream was held since the last step, so someone may have changed the files. */
  private away = true;
  private verifyDue = true;
  private acknowledging = false;
  private activity?: { kind: 'begin' | 'apply'; interrupt: AbortController };
  /** A stored refusal with one of these reasons is tried again. At a start, the flags or the version may be new. */
  private readonly recheck = new Set(REFUSALS);
  private readonly beginRetry = new Retry(() => this.wake());
  private readonly transactionRetry = new Retry(() => this.wake());
  private readonly drift: DriftGuard;
  private readonly watch?: DriftWatch;

  constructor(
    readonly stream: LocalStream,
    private readonly hooks: WorkerHooks,
  ) {
    this.tracker = new RequestTracker(stream);
    this.drift = new DriftGuard(stream, () => this.verify());
    if (stream.context.watch) this.watch = new DriftWatch(stream, () => this.verify());
  }

  get busy(): boolean {
    return this.running !== undefined;
  }

  /** The controller has granted a slot while the loop is still busy with an earlier transaction. */
  get owesAcknowledgement(): boolean {
    return this.tracker.entry?.slot !== undefined && this.activity?.kind === 'apply' && this.tracker.open;
  }

  get unneeded(): boolean {
    return !this.tracker.request && !this.busy && this.stream.isBlank;
  }

  want(entry: StreamEntry | undefined, shown?: StreamReport): void {
    this.stream.journal.asked(entry);
    const wasParked = this.parked;
    const isNew = this.tracker.update(entry, shown);
    if (!isNew && wasParked === this.parked) return;
    this.beginRetry.reset();
    this.recheck.add('PathConflict');
    if (this.activity?.kind === 'begin' || this.hasNewerBundle) this.activity?.interrupt.abort();
    this.wake();
  }

  verify(): void {
    this.verifyDue = true;
    this.wake();
  }

  /** Another stream has given up a path. */
  pathReleased(): void {
    this.recheck.add('PathConflict');
    // It may be one that this stream lost in a trade that failed.
    if (this.drift.notice?.reason === 'Drifted') this.verifyDue = true;
    this.wake();
  }

  report(): StreamReport | undefined {
    const { stream, tracker, held } = this;
    const failure = this.transactionRetry.retried ?? (stream.state.tx ? undefined : this.beginRetry.retried);
    // Only an Applying report acknowledges.
    const retried = this.acknowledging ? undefined : failure;
    return streamReport({ stream, tracker, held, retried, drift: this.drift.notice });
  }

  /** Waits for a running action. */
  async stop(): Promise<void> {
    this.activity?.interrupt.abort();
    await this.running;
    await this.stream.rescue.leave();
    for (const timed of [this.beginRetry, this.transactionRetry, this.drift]) timed.reset();
    this.watch?.close();
  }

  private get hasNewerBundle(): boolean {
    return this.tracker.request?.bundle !== undefined && this.tracker.open && !this.parked;
  }

  /** The request waits for its clearance. Meanwhile the stream carries on as if there were none. */
  private get parked(): boolean {
    return this.tracker.awaits !== undefined && !this.tracker.cleared;
  }

  private wake(): void {
    this.woken = true;
    if (!this.stream.stopping.aborted) this.running ??= this.run();
  }

  private async run(): Promise<void> {
    do {
      this.woken = false;
      try {
        if (await this.step()) this.woken = true;
      } catch (error) {
        this.stream.log.error(`cannot look after the stream: ${messageOf(error)}`);
        if (this.tracker.open) this.beginRetry.after({ ...failedWrite(error).failure, retrying: true });
      }
      this.stream.context.turns.release(this.stream.name);
    } while (this.woken && !this.stream.stopping.aborted);
    this.running = undefined;
    this.hooks.reportNow();
  }

  /** Does the one most pressing thing, and tells whether there may be more. */
  private async step(): Promise<boolean> {
    await this.lookForHold();
    if (this.held || this.stream.stopping.aborted) return false;
    if (this.away) await resume(this.stream);
    this.away = false;
    await this.forgetRefusal();
    const { tx } = this.stream.state;
    const mayBegin = this.tracker.open && !this.beginRetry.waiting && !this.parked;
    // A newer bundle needn't wait for a probe, nor for a transaction that is stuck.
    const mayReplace =
      this.tracker.request?.bundle !== undefined && (tx?.step === 'probe' || this.transactionRetry.waiting);
    if (this.tracker.request && mayBegin && (!tx || mayReplace)) await this.begin(this.tracker.request);
    else if (tx && !this.transactionRetry.waiting) await this.proceed(tx);
    else if (!tx) return this.maintain();
    else return false;
    return true;
  }

  private async lookForHold(): Promise<void> {
    const held = this.stream.isHeld();
    if (held !== this.held) this.stream.log.info(held ? 'held by its hold file' : 'no longer held');
    this.held = held;
    if (!held) return;
    // The hold keeps the rescue off the files too.
    if (await this.stream.rescue.disarm()) await this.stream.rescue.clear();
    this.away = true;
    this.verifyDue = true;
    this.watch?.follow([]);
  }

  private async forgetRefusal(): Promise<void> {
    const reason = this.stream.state.failed?.failure.reason;
    const recheck = reason && this.recheck.has(reason);
    this.recheck.clear();
    if (recheck) await this.stream.note({ failed: undefined });
  }

  private async begin(request: Request): Promise<void> {
    const { stream } = this;
    const { signal } = this.start('begin');
    stream.journal.began();
    const acknowledge = (): Promise<Fallible> => this.acknowledge(signal);
    const isCleared = (disruption: Disruption): boolean => this.isCleared(disruption);
    const options = {
      request,
      entry: this.tracker.entry,
      restart: this.tracker.restart,
      signal,
      acknowledge,
      isCleared,
    };
    this.tracker.awaits = undefined;
    const begun = await begin(stream, options).catch(failedWrite);
    this.activity = undefined;
    this.acknowledging = false;
    if (begun.ok && begun.value?.awaits) {
      this.tracker.awaits = begun.value.awaits;
      this.beginRetry.reset();
      this.hooks.reportNow();
      stream.log.info({ bundle: request.bundle, disruption: begun.value.awaits }, 'waiting for clearance');
    } else if (begun.ok) {
      this.transactionRetry.reset();
      if (!stream.state.tx) this.beginRetry.reset();
      else await this.proceed(stream.state.tx, begun.value?.stage);
      return;
    } else if (!signal.aborted) {
      const { failure } = begun;
      if (!failure.retrying) {
        stream.journal.failed(request, failure, stream.state.loaded?.bundle.hash);
        await stream.note({ failed: { ...request, failure } });
      }
      this.failed(request, failure);
    }
    stream.trimClaims();
  }

  private isCleared(disruption: Disruption): boolean {
    const { stream, tracker } = this;
    if (stream.fromFolder && disruption.includes('Drain'))
      stream.announce(
        'Warning',
        'NotDrained',
        'there is no controller to drain the node, so the change goes ahead undrained',
      );
    // The time that a change takes doesn't include its wait.
    if (tracker.cleared) tracker.since = performance.now();
    return stream.fromFolder || tracker.cleared;
  }

  private async acknowledge(signal: AbortSignal): Promise<Fallible> {
    const { entry } = this.tracker;
    const { source } = this.stream.context;
    signal.throwIfAborted();
    if (!entry?.slot || this.tracker.adopting) return ok(undefined);
    this.acknowledging = true;
    this.hooks.reportNow();
    try {
      await withTimeout(SOURCE_TIMEOUT_MS, signal, async (limited) => source.acknowledged?.(entry, limited));
      return ok(undefined);
    } catch {
      return failed('FetchFailed', 'cannot acknowledge the bundle to the API server', { retrying: true });
    }
  }

  private async proceed(tx: Transaction, stage?: string): Promise<void> {
    const { stream, hooks } = this;
    const { signal: interrupt } = this.start('apply');
    const options = { interrupt, stage, onStep: () => hooks.reportSoon() };
    const stepped = await runTransaction(stream, tx, options).catch(failedWrite);
    this.activity = undefined;
    if (!stepped.ok) {
      const { reason, message } = stepped.failure;
      if (this.transactionRetry.after({ reason, message, retrying: true }))
        stream.announce('Warning', reason, message);
      return;
    }
    this.transactionRetry.reset();
    if (stream.state.tx) return;
    // What a waiting request needs depends on how this one has ended.
    this.tracker.awaits = undefined;
    await stream.rescue.clear();
    if (stream.state.mended) this.verifyDue = true;
    if (stepped.value) this.failed(requestOf(tx), stepped.value);
    else this.applied(tx);
    this.watch?.soon();
  }

  private start(kind: 'begin' | 'apply'): AbortController {
    const interrupt = new AbortController();
    this.activity = { kind, interrupt };
    const replaceable = kind === 'apply' && this.hasNewerBundle && !this.beginRetry.waiting;
    if (replaceable || this.stream.stopping.aborted) interrupt.abort();
    return interrupt;
  }

  private applied(tx: Transaction): void {
    if (isSameRequest(requestOf(tx), this.tracker.request)) this.beginRetry.reset();
    this.drift.reset();
    // What Observe would change belongs in the first report, and so does drift that was left.
    if (tx.keepsDrift || (tx.bundle && isObserving(tx.bundle.handling))) this.verifyDue = true;
    this.stream.context.metrics?.applied(true, performance.now() - this.tracker.since);
  }

  private failed(request: Request, failure: Failure): void {
    const current = isSameRequest(request, this.tracker.request);
    if (failure.retrying && (!current || !this.beginRetry.after(failure))) return;
    if (!failure.retrying) {
      if (current) this.beginRetry.reset();
      this.stream.context.metrics?.applied(false, performance.now() - this.tracker.since);
    }
    this.stream.announce('Warning', failure.reason, failure.message, failure.output);
  }

  /** The upkeep of a stream that is at rest. */
  private async maintain(): Promise<false> {
    const { stream } = this;
    const { request } = this.tracker;
    const { loaded } = stream.state;
    // The attempt is what tells a restart that is done from one that has yet to begin.
    const isMet = loaded && request?.bundle === loaded.bundle.name && this.tracker.restart?.how !== 'Alone';
    if (isMet && request.attempt !== loaded.attempt) {
      await stream.note({ loaded: { ...loaded, attempt: request.attempt }, fromFolder: stream.fromFolder });
    }
    // The next removal counts its attempts from 1 again, and must not be mistaken for the one that failed.
    if (request?.bundle && stream.state.failed && !stream.state.failed.bundle)
      await stream.note({ failed: undefined });
    if (!this.verifyDue) return false;
    this.verifyDue = false;
    stream.folder.sweep();
    if (loaded) await this.drift.verify(loaded.bundle);
    await stream.catchUp();
    this.watch?.follow(loaded ? this.drift.placements.keys() : []);
    return false;
  }
}
