/** The one loop that makes a stream what its entry asks for. Nothing else touches the stream's files. */
import type { StreamEntry, StreamReport } from '../../api/kinds/node-config-state.ts';
import { messageOf, ok } from '../../api/result.ts';
import { withTimeout } from '../actions/step.ts';
import { DriftWatch } from './drift-watch.ts';
import { DriftGuard } from './drift.ts';
import { failed, failedWrite, writeFailure, type Failure, type Outcome } from '../failure.ts';
import type { LocalStream } from './local-stream.ts';
import type { Signals } from '../apply/act.ts';
import { begin, SOURCE_TIMEOUT_MS } from '../apply/begin.ts';
import { carry } from '../apply/transaction.ts';
import { resume } from '../apply/recover.ts';
import { Order } from './request.ts';
import { reportOf } from './report.ts';
import { Retry } from '../retry.ts';
import { isObserving, isSameRequest, requestOf, type Move, type Request } from './state.ts';

export interface Surroundings extends Omit<Signals, 'interrupt'> {
  reportNow(): void;
  /** For news that a later report may overtake. */
  reportSoon(): void;
}

export class StreamWorker {
  private readonly order: Order;
  private running?: Promise<void>;
  private woken = false;
  private held = false;
  /** Since the last step, the agent was down or the stream was held. */
  private away = true;
  private verifyDue = true;
  private acknowledging = false;
  private activity?: { kind: 'begin' | 'move'; interrupt: AbortController };
  /** A refusal for this reason is to be judged again. Flags and the version may have changed since the last start. */
  private readonly doubted = new Set<Failure['reason']>(['NotAllowed', 'PathConflict', 'InvalidBundle']);
  private readonly beginRetry = new Retry(() => this.wake());
  private readonly moveRetry = new Retry(() => this.wake());
  private readonly drift: DriftGuard;
  private readonly watch?: DriftWatch;

  constructor(
    readonly stream: LocalStream,
    private readonly surroundings: Surroundings,
  ) {
    this.order = new Order(stream);
    this.drift = new DriftGuard(stream, () => this.verify());
    if (stream.context.watch) this.watch = new DriftWatch(stream, () => this.verify());
  }

  get busy(): boolean {
    return this.running !== undefined;
  }

  /** A slot has been granted while the loop is taken up with an earlier move. */
  get owesAcknowledgement(): boolean {
    return this.order.entry?.slot !== undefined && this.activity?.kind === 'move' && this.order.open;
  }

  get unneeded(): boolean {
    return !this.order.request && !this.busy && this.stream.isBlank;
  }

  want(entry: StreamEntry | undefined, shown?: StreamReport): void {
    if (!this.order.update(entry, shown)) return;
    this.beginRetry.reset();
    this.doubted.add('PathConflict');
    if (this.activity?.kind === 'begin' || this.hasNewerBundle) this.activity?.interrupt.abort();
    this.wake();
  }

  verify(): void {
    this.verifyDue = true;
    this.wake();
  }

  /** Another stream has given up a path. */
  pathReleased(): void {
    this.doubted.add('PathConflict');
    // It may be one that this stream lost in a trade that failed.
    if (this.drift.remark?.reason === 'Drifted') this.verifyDue = true;
    this.wake();
  }

  report(): StreamReport | undefined {
    if (this.order.retaking) return this.order.answer;
    const { name, state, holdPath, isBlank } = this.stream;
    const fault = this.moveRetry.fault ?? (state.move ? undefined : this.beginRetry.fault);
    return reportOf({
      name,
      state,
      request: this.order.request,
      blank: isBlank,
      answered: this.order.answer !== undefined,
      // Only an Applying report acknowledges.
      fault: this.acknowledging ? undefined : fault,
      heldBy: this.held && (this.order.open || !isBlank) ? holdPath : undefined,
      drift: state.loaded && this.drift.remark,
      diverged: this.order.diverged,
    });
  }

  /** Waits for a running action. */
  async stop(): Promise<void> {
    this.activity?.interrupt.abort();
    await this.running;
    await this.stream.rescue.leave();
    for (const timed of [this.beginRetry, this.moveRetry, this.drift]) timed.reset();
    await this.watch?.close();
  }

  private get hasNewerBundle(): boolean {
    return this.order.request?.bundle !== undefined && this.order.open;
  }

  private wake(): void {
    this.woken = true;
    if (!this.surroundings.stopping.aborted) this.running ??= this.run();
  }

  private async run(): Promise<void> {
    do {
      this.woken = false;
      try {
        if (await this.step()) this.woken = true;
      } catch (error) {
        this.stream.log.error(`cannot look after the stream: ${messageOf(error)}`);
        if (this.order.open) this.beginRetry.after({ ...writeFailure(error), retrying: true });
      }
    } while (this.woken && !this.surroundings.stopping.aborted);
    this.running = undefined;
    this.surroundings.reportNow();
  }

  /** Does the one most pressing thing, and tells whether there may be more. */
  private async step(): Promise<boolean> {
    await this.lookForHold();
    if (this.held || this.surroundings.stopping.aborted) return false;
    if (this.away) await resume(this.stream);
    this.away = false;
    await this.forgetDoubtedRefusal();
    const { move } = this.stream.state;
    const mayBegin = this.order.open && !this.beginRetry.waiting;
    // A newer bundle needn't wait for a probe, nor for a move that is stuck.
    const mayReplace =
      this.order.request?.bundle !== undefined && (move?.step === 'probe' || this.moveRetry.waiting);
    if (this.order.request && mayBegin && (!move || mayReplace)) await this.begin(this.order.request);
    else if (move && !this.moveRetry.waiting) await this.move(move);
    else if (!move) return this.tend();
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
    await this.watch?.follow([]);
  }

  private async forgetDoubtedRefusal(): Promise<void> {
    const reason = this.stream.state.failed?.failure.reason;
    const doubted = reason && this.doubted.has(reason);
    this.doubted.clear();
    if (doubted) await this.stream.note({ failed: undefined });
  }

  private async begin(request: Request): Promise<void> {
    const { stream } = this;
    const { signal } = this.start('begin');
    const acknowledge = (): Promise<Outcome> => this.acknowledge(signal);
    const begun = await begin(stream, { request, entry: this.order.entry, signal, acknowledge }).catch(
      failedWrite,
    );
    this.activity = undefined;
    this.acknowledging = false;
    if (begun.ok) {
      this.moveRetry.reset();
      if (!stream.state.move) this.beginRetry.reset();
      else await this.move(stream.state.move, begun.value);
      return;
    }
    if (!signal.aborted) {
      const { failure } = begun;
      if (!failure.retrying) await stream.note({ failed: { ...request, failure } });
      this.failed(request, failure);
    }
    stream.trimClaims();
  }

  private async acknowledge(signal: AbortSignal): Promise<Outcome> {
    const { entry } = this.order;
    const { source } = this.stream.context;
    signal.throwIfAborted();
    if (!entry?.slot || this.order.retaking) return ok(undefined);
    this.acknowledging = true;
    this.surroundings.reportNow();
    try {
      await withTimeout(SOURCE_TIMEOUT_MS, signal, async (limited) => source.acknowledged?.(entry, limited));
      return ok(undefined);
    } catch {
      return failed({
        reason: 'FetchFailed',
        message: 'cannot acknowledge the bundle to the API server',
        retrying: true,
      });
    }
  }

  private async move(move: Move, stage?: string): Promise<void> {
    const { stream, surroundings } = this;
    const { signal: interrupt } = this.start('move');
    const carrying = { ...surroundings, interrupt, stage, onStep: () => surroundings.reportSoon() };
    const stepped = await carry(stream, move, carrying).catch(failedWrite);
    this.activity = undefined;
    if (!stepped.ok) {
      const { reason, message } = stepped.failure;
      if (this.moveRetry.after({ reason, message, retrying: true }))
        stream.announce('Warning', reason, message);
      return;
    }
    this.moveRetry.reset();
    if (stream.state.move) return;
    await stream.rescue.clear();
    if (stream.state.mended) this.verifyDue = true;
    if (stepped.value) this.failed(requestOf(move), stepped.value);
    else this.applied(move);
    this.watch?.soon();
  }

  private start(kind: 'begin' | 'move'): AbortController {
    const interrupt = new AbortController();
    this.activity = { kind, interrupt };
    const replaceable = kind === 'move' && this.hasNewerBundle && !this.beginRetry.waiting;
    if (replaceable || this.surroundings.stopping.aborted) interrupt.abort();
    return interrupt;
  }

  private applied(move: Move): void {
    if (isSameRequest(requestOf(move), this.order.request)) this.beginRetry.reset();
    this.drift.reset();
    // What Observe would change belongs in the first report, and so does drift that was left.
    if (move.keepsDrift || (move.bundle && isObserving(move.bundle.handling))) this.verifyDue = true;
    this.stream.context.metrics?.applied(true, performance.now() - this.order.since);
  }

  private failed(request: Request, failure: Failure): void {
    const current = isSameRequest(request, this.order.request);
    if (failure.retrying && (!current || !this.beginRetry.after(failure))) return;
    if (!failure.retrying) {
      if (current) this.beginRetry.reset();
      this.stream.context.metrics?.applied(false, performance.now() - this.order.since);
    }
    this.stream.announce('Warning', failure.reason, failure.message, failure.output);
  }

  /** The upkeep of a stream that is at rest. */
  private async tend(): Promise<false> {
    const { stream } = this;
    const { request } = this.order;
    const { loaded } = stream.state;
    if (loaded && request?.bundle === loaded.bundle.name && request.attempt !== loaded.attempt) {
      await stream.note({ loaded: { ...loaded, attempt: request.attempt }, fromFolder: stream.fromFolder });
    }
    // Attempts count from 1 again for the next removal, which must not pass for the one that failed.
    if (request?.bundle && stream.state.failed && !stream.state.failed.bundle)
      await stream.note({ failed: undefined });
    if (!this.verifyDue) return false;
    this.verifyDue = false;
    stream.folder.sweep();
    if (loaded) await this.drift.verify(loaded.bundle);
    await stream.catchUp();
    await this.watch?.follow(loaded ? this.drift.placements.keys() : []);
    return false;
  }
}
