/** Notes what happens to a stream: a short account of each change for the cluster, and the details on the node. */
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { PastChange, StreamEntry } from '../../api/kinds/node-config-state.ts';
import { abridge, clip, MAX_EDITED_BYTES } from '../../api/limits.ts';
import { describeRef, timestamp } from '../../api/object.ts';
import { messageOf } from '../../api/result.ts';
import type { AgentContext } from '../context.ts';
import { describeFailure, type Failure } from '../failure.ts';
import { requestIn } from '../stream/request.ts';
import { isObserving, isSameRequest, requestOf, type Request, type Transaction } from '../stream/state.ts';
import { JournalFiles, viewAt, type FileView, type RanStep } from './files.ts';

const MAX_RAN = 6;
const MAX_RAN_LENGTH = 60;
const MAX_OUTPUT_LINES = 3;
const MAX_MESSAGE_LENGTH = 240;
/** A change that is cut short again and again must not fill the disk. Past this, steps are noted without output. */
const MAX_RUN_BYTES = 8 * 1024 * 1024;

type Ending = Pick<PastChange, 'outcome' | 'from' | 'to' | 'reason' | 'message'>;
type Ran = Pick<RanStep, 'step' | 'reverting'>;

export class Journal {
  private readonly files: JournalFiles;
  /** The latest entry, and the one that the change under way began with. */
  private entries: { latest?: StreamEntry; begun?: StreamEntry } = {};
  /** Absent in a change that an earlier run of the agent began. Its steps are on disk. */
  private steps?: Ran[];
  private lastRefusal?: string;

  constructor(
    private readonly context: AgentContext,
    private readonly stream: string,
    private readonly log: Logger,
  ) {
    this.files = new JournalFiles(join(context.places.journal, stream));
  }

  asked(entry: StreamEntry | undefined): void {
    this.entries.latest = entry;
  }

  began(): void {
    this.entries.begun = this.entries.latest;
    this.steps = [];
  }

  ran(step: Omit<RanStep, 'at'>): void {
    const steps = this.stepsOf(step.bundle);
    const isFirst = steps.push({ step: step.step, reverting: step.reverting }) === 1;
    this.keep(() => {
      const isFull = !isFirst && this.files.sizeOf('last') > MAX_RUN_BYTES;
      const cut = (step.cut ?? 0) + Buffer.byteLength(step.output ?? '');
      const line = { at: timestamp(Date.now()), ...step, ...(isFull && { output: undefined, cut }) };
      this.files.write('last', [line], isFirst ? 'w' : 'a');
    });
  }

  /** Like `failed` and `kept`, call it just before the state changes, so that the same status write carries both. */
  concluded(tx: Transaction, from: string | undefined): void {
    const { bundle, undo } = tx;
    const { restart, sentBack } = this.entryFor(requestOf(tx)) ?? {};
    if (restart?.how === 'Alone')
      return this.ended(requestOf(tx), { outcome: 'Restarted', from, to: bundle?.hash });
    const { reason, message } = sentBack ?? {};
    const plain = !bundle ? 'Removed' : isObserving(bundle.handling) ? 'Observed' : 'Loaded';
    const outcome = undo || reason ? 'RolledBack' : plain;
    this.ended(requestOf(tx), { outcome, from, to: bundle?.hash, reason, message });
    if (!bundle) this.keep(() => this.files.clear());
  }

  kept(request: Request, from: string | undefined): void {
    this.ended(request, { outcome: 'Kept', from });
    this.keep(() => this.files.clear());
  }

  failed(request: Request, failure: Failure, from: string | undefined): void {
    const { reason, message } = failure;
    const hasRun = this.stepsOf(request.bundle).length > 0;
    // A refusal is looked at again whenever a path is released.
    const refusal = hasRun ? undefined : JSON.stringify([request, reason]);
    if (refusal !== undefined && refusal === this.lastRefusal) return;
    if (hasRun) this.keep(() => this.files.keepAsFailed({ at: timestamp(Date.now()), reason, message }));
    const to = this.entryFor(request)?.hash;
    this.ended(request, {
      outcome: 'Failed',
      from,
      to,
      reason,
      message: describeFailure(failure, MAX_OUTPUT_LINES),
    });
    this.lastRefusal = refusal;
  }

  /** Call it before a repair, and its result once the repair is made. `locate` says where the agent finds a path. */
  repairing(paths: readonly string[], locate: (path: string) => string, secret?: true): () => void {
    const look = (): (FileView | undefined)[] => {
      let room = MAX_EDITED_BYTES;
      return paths.map((path) => {
        const view = viewAt(locate(path), room);
        room -= Buffer.byteLength(view?.base64 ?? '', 'base64');
        return view;
      });
    };
    const found = this.keep(look);
    return () =>
      found &&
      this.keep(() => {
        const [at, restored] = [timestamp(Date.now()), look()];
        const lines = paths.map((path, i) => ({ at, path, found: found[i], restored: restored[i], secret }));
        this.files.write('overwritten', lines, 'w');
      });
  }

  private stepsOf(bundle: string | undefined): Ran[] {
    this.steps ??= (this.keep(() => this.files.read('last')) ?? [])
      .filter((line) => line.bundle === bundle)
      .map(({ step, reverting }) => ({ step, reverting }));
    return this.steps;
  }

  private entryFor(request: Request): StreamEntry | undefined {
    const { begun, latest } = this.entries;
    return [begun, latest].find((entry) => isSameRequest(requestIn(entry), request));
  }

  private ended(request: Request, { message, ...ending }: Ending): void {
    const { source, release } = this.entryFor(request) ?? {};
    const names = this.stepsOf(request.bundle).flatMap(({ step, reverting }) =>
      reverting ? 'revert' : clip(step, MAX_RAN_LENGTH),
    );
    const ran = names.filter((name, i) => name !== names[i - 1]);
    if (ran.length > MAX_RAN) ran.splice(MAX_RAN - 3, ran.length - MAX_RAN + 1, '…');
    this.context.source.changed?.({
      at: timestamp(Date.now()),
      stream: this.stream,
      target: source && describeRef(source),
      revision: source?.revision,
      release,
      ran: ran.length > 0 ? ran : undefined,
      ...ending,
      message: message && abridge(message, MAX_MESSAGE_LENGTH),
    });
    [this.steps, this.lastRefusal] = [[], undefined];
  }

  /** A full disk must not fail a change, or stop a revert, for the sake of a note. */
  private keep<T>(access: () => T): T | undefined {
    try {
      return access();
    } catch (error) {
      this.log.warn(`cannot keep the journal: ${messageOf(error)}`);
      return undefined;
    }
  }
}
