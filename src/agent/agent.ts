/** The agent of one node: a worker per stream, between a source and the disk. It keeps nothing outside itself. */
import { setMaxListeners } from 'node:events';
import type { StreamEntry, StreamReport } from '../api/kinds/node-config-state.ts';
import { messageOf } from '../api/result.ts';
import { openContext, type AgentContext, type AgentOptions } from './context.ts';
import { namesIn } from './disk/durable.ts';
import { isStreamName } from './disk/places.ts';
import { keepTypeFile } from './files/type-file.ts';
import type { Wanted } from './source/source.ts';
import { LocalStream } from './stream/local-stream.ts';
import { requestIn } from './stream/request.ts';
import { StreamWorker } from './stream/worker.ts';

export type { AgentOptions };
export const DEFAULT_VERIFY_INTERVAL_MS = 30_000;
/** A transaction that ends within this is reported once, and not as `Applying` first. */
const REPORT_DELAY_MS = 1000;
/** How long a running action has to end when the agent stops. A pod gets 30s in all. */
const ACTION_GRACE_MS = 20_000;

export async function startAgent(options: AgentOptions): Promise<Agent> {
  const hooks = { pathReleased: (): void => agent.pathReleased(), reportNow: (): void => agent.reportNow() };
  const agent: Agent = new Agent(await openContext(options, hooks));
  await agent.start(options.verifyIntervalMs ?? DEFAULT_VERIFY_INTERVAL_MS);
  return agent;
}

export class Agent {
  private readonly workers = new Map<string, StreamWorker>();
  private readonly waiters: ((reports: StreamReport[]) => void)[] = [];
  private wanted?: Wanted;
  private verifyTimer?: NodeJS.Timeout;
  private reportTimer?: NodeJS.Timeout;

  constructor(private readonly context: AgentContext) {
    setMaxListeners(0, context.stopped.signal);
  }

  /** Work on the node's own state starts at once, whether or not the source can be reached. */
  async start(verifyIntervalMs: number): Promise<void> {
    const { places, source, metrics } = this.context;
    const names = [places.records, places.originals, places.merges, places.config].flatMap(namesIn);
    for (const name of new Set(names.filter(isStreamName))) {
      const stream = new LocalStream(this.context, name);
      await stream.load();
      // A kill before a first delivery was recorded leaves staged files, and no state.
      if (stream.isBlank) stream.folder.sweep();
      else this.add(stream);
      if (!stream.state.tx) await stream.rescue.clear();
      else if (stream.state.tx.written) this.context.turns.reserve(name);
    }
    const verify = (): void => this.workers.forEach((worker) => worker.verify());
    verify();
    if (verifyIntervalMs > 0) this.verifyTimer = setInterval(verify, verifyIntervalMs);
    metrics?.follow(() => this.reports());
    source.start((wanted) => this.want(wanted));
  }

  reports(): StreamReport[] {
    const reports = [...this.workers.values()].flatMap((worker) => worker.report() ?? []);
    const refused = (this.wanted?.streams ?? []).filter(({ name }) => !isStreamName(name)).flatMap(refusalOf);
    return [...reports, ...refused].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Resolves once the source has spoken and no stream is busy. One that waits to retry isn't busy. */
  settled(): Promise<StreamReport[]> {
    return new Promise((resolve) => {
      if (this.wanted && !this.busy) resolve(this.reports());
      else this.waiters.push(resolve);
    });
  }

  /** A probe or a check is cut short. What is still owed is in the state, for the next start. */
  async stop(): Promise<void> {
    this.context.stopping.abort();
    clearInterval(this.verifyTimer);
    const grace = setTimeout(() => this.context.stopped.abort(), ACTION_GRACE_MS);
    await Promise.all([...this.workers.values()].map((worker) => worker.stop()));
    clearTimeout(grace);
    clearTimeout(this.reportTimer);
    await this.context.source.stop?.();
  }

  pathReleased(): void {
    for (const worker of this.workers.values()) worker.pathReleased();
  }

  private get busy(): boolean {
    return [...this.workers.values()].some((worker) => worker.busy);
  }

  private add(stream: LocalStream): void {
    const hooks = { reportNow: () => this.reportNow(), reportSoon: () => this.reportSoon() };
    this.workers.set(stream.name, new StreamWorker(stream, hooks));
  }

  private want(wanted: Wanted): void {
    if (this.context.stopping.signal.aborted) return;
    this.wanted = wanted;
    const entries = new Map(wanted.streams.map((entry) => [entry.name, entry]));
    for (const [name, entry] of entries) {
      if (requestIn(entry) && isStreamName(name) && !this.workers.has(name))
        this.add(new LocalStream(this.context, name));
    }
    for (const [name, worker] of this.workers) {
      const ends = wanted.complete && (worker.busy || !worker.stream.isBlank);
      const shown = wanted.reports?.find((report) => report.name === name);
      worker.stream.fromFolder = Boolean(wanted.complete);
      worker.want(
        entries.get(name) ?? (ends ? { name, remove: true, keep: wanted.keeping?.has(name) } : undefined),
        shown,
      );
    }
    const pressing = [...this.workers.values()].some((worker) => worker.owesAcknowledgement);
    if (pressing || !this.busy) this.reportNow();
    else this.reportSoon();
  }

  private keepTypeFiles(): void {
    const bound = this.wanted?.bound;
    if (!bound) return;
    for (const { stream } of this.workers.values()) {
      try {
        keepTypeFile(
          stream.folder.path,
          bound.includes(stream.name) && stream.folder.livePath() !== undefined,
        );
      } catch (error) {
        stream.log.warn(`cannot keep the file "type" for its bindings: ${messageOf(error)}`);
      }
    }
  }

  private reportSoon(): void {
    this.reportTimer ??= setTimeout(() => this.reportNow(), REPORT_DELAY_MS);
  }

  reportNow(): void {
    clearTimeout(this.reportTimer);
    this.reportTimer = undefined;
    this.keepTypeFiles();
    for (const [name, worker] of this.workers) {
      if (!worker.unneeded) continue;
      this.workers.delete(name);
      this.context.streams.delete(name);
      this.context.merges.delete(name);
      void worker.stop();
    }
    if (!this.wanted) return;
    const reports = this.reports();
    this.context.source.report?.(reports);
    if (!this.busy) for (const resolve of this.waiters.splice(0)) resolve(reports);
  }
}

function refusalOf(entry: StreamEntry): StreamReport[] {
  const request = requestIn(entry);
  if (!request) return [];
  if (request.bundle === undefined) return [{ name: entry.name, ...request, phase: 'Ready' }];
  const message = 'a stream is named with lower-case letters, digits, "-" and "."';
  return [{ name: entry.name, ...request, phase: 'Failed', reason: 'InvalidBundle', message }];
}
