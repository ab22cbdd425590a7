/** Keeps the status of a node's NodeConfigState in line with its agent's reports. */
import { mergeConditions, readinessConditions, type Readiness } from '../../api/conditions.ts';
import { FEATURES } from '../../api/features.ts';
import { jsonEqual } from '../../api/json.ts';
import type {
  NodeConfigState,
  NodeConfigStateStatus,
  PastChange,
  StreamReport,
} from '../../api/kinds/node-config-state.ts';
import { listExamples } from '../../api/limits.ts';
import { NODE_CONFIG_STATES } from '../../api/names.ts';
import { messageOf } from '../../api/result.ts';
import { VERSION } from '../../api/version.ts';
import { backoffMs } from '../../kube/backoff.ts';
import { isConflict } from '../../kube/errors.ts';
import type { Informer } from '../../kube/informer.ts';
import type { ClusterSourceOptions } from './cluster.ts';
import { withChanges } from './history.ts';

/** So many writes of the same reports, each soon after the last, mean that another agent has this node's name. */
const FIGHT_WRITES = 5;
const CALM_MS = 120_000;
const FIGHT = 'something keeps overwriting the status: check that no other agent has this --node-name';

export class StatusWriter {
  /** Absent from a change of the spec until the agent has answered it. */
  reports?: readonly StreamReport[];
  /** The server drops a field that its CRD lacks, and writing again won't help until the CRD is upgraded. */
  private lastWrite?: { sent: NodeConfigStateStatus; stored?: NodeConfigStateStatus };
  /** The writes in a row from which the server dropped the agent's features. */
  private prunedWrites = 0;
  private prunedTimer?: NodeJS.Timeout;
  /** The changes that the status lacks. They go with its next write, and never cause one. */
  private unsent: PastChange[] = [];
  private writing?: Promise<void>;
  private failures = 0;
  private error?: string;
  private rewrites = { count: 0, nextAt: 0 };
  private retryTimer?: NodeJS.Timeout;
  private rewriteTimer?: NodeJS.Timeout;

  constructor(
    private readonly options: ClusterSourceOptions,
    private readonly informer: Informer<NodeConfigState>,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () =>
      [this.retryTimer, this.rewriteTimer, this.prunedTimer].forEach(clearTimeout),
    );
  }

  get problem(): string | undefined {
    return this.error ?? (this.recentRewrites >= FIGHT_WRITES ? FIGHT : undefined);
  }

  /** A write that met a conflict can be tried again as soon as the newer object is here. */
  objectChanged(): void {
    clearTimeout(this.retryTimer);
    this.retryTimer = undefined;
  }

  addChange(change: PastChange): void {
    this.unsent = withChanges(this.unsent, [change]);
  }

  flush(): void {
    const { reports, lastWrite, signal } = this;
    const object = this.informer.get(this.options.node);
    if (!object || !reports || this.writing || this.retryTimer || signal.aborted) return;
    const { pair } = this.options;
    const status = { ...statusOf(object, reports, Date.now()), ...(pair && { publicKey: pair.publicKey }) };
    const isRepeat = jsonEqual(status, lastWrite?.sent) && jsonEqual(object.status, lastWrite?.stored);
    if (isRepeat || jsonEqual({ ...object.status, ...status }, object.status)) {
      this.error = undefined;
      return;
    }
    const isRewrite = jsonEqual({ ...status, conditions: [] }, { ...lastWrite?.sent, conditions: [] });
    const waitMs = isRewrite ? this.rewrites.nextAt - performance.now() : 0;
    clearTimeout(this.rewriteTimer);
    if (waitMs > 0) this.rewriteTimer = setTimeout(() => this.flush(), Math.ceil(waitMs));
    else {
      this.writing = this.write(object, status, isRewrite).finally(() => {
        this.writing = undefined;
        this.flush();
      });
    }
  }

  async drain(): Promise<void> {
    while (this.writing) await this.writing;
  }

  private get recentRewrites(): number {
    return performance.now() < this.rewrites.nextAt + CALM_MS ? this.rewrites.count : 0;
  }

  private noteRewrite(): void {
    const count = this.recentRewrites + 1;
    const waitMs = count < FIGHT_WRITES ? 0 : backoffMs(count - FIGHT_WRITES + 1, 1000, 60_000);
    this.rewrites = { count, nextAt: performance.now() + waitMs };
    if (count === FIGHT_WRITES) this.options.log.warn({}, FIGHT);
  }

  /** An old CRD drops `features`, which the controller waits for. Nothing signals its upgrade, so we write again. */
  private repeatIfPruned(): void {
    clearTimeout(this.prunedTimer);
    this.prunedWrites = this.lastWrite?.stored?.agent?.features ? 0 : this.prunedWrites + 1;
    if (this.prunedWrites === 0 || this.signal.aborted) return;
    const repeat = (): void => {
      this.lastWrite = undefined;
      this.flush();
    };
    this.prunedTimer = setTimeout(repeat, backoffMs(this.prunedWrites, 1000, 300_000));
  }

  /** The write names the object's resourceVersion, so it can't acknowledge a slot that has been taken back. */
  private async write(object: NodeConfigState, status: NodeConfigStateStatus, again: boolean): Promise<void> {
    const { informer, signal, unsent } = this;
    const { client, node, log } = this.options;
    const history = unsent.length > 0 ? withChanges(object.status?.history ?? [], unsent) : undefined;
    const body = {
      metadata: { resourceVersion: object.metadata.resourceVersion },
      status: { ...status, history },
    };
    const options = { subresource: 'status', signal };
    try {
      const patching = client.patch<NodeConfigState>(NODE_CONFIG_STATES, { name: node }, body, options);
      this.lastWrite = { sent: status, stored: (await informer.track(node, patching)).status };
      this.unsent = this.unsent.filter((change) => !unsent.includes(change));
      [this.failures, this.error] = [0, undefined];
      this.repeatIfPruned();
      // An object that was made anew has no status that anyone could have overwritten.
      if (again && object.status) this.noteRewrite();
    } catch (error) {
      if (informer.get(node) !== object || signal.aborted) return;
      const problem = isConflict(error) ? undefined : `cannot write the status: ${messageOf(error)}`;
      if (problem !== undefined && problem !== this.error) log.warn({}, problem);
      this.error = problem;
      const retry = (): void => {
        this.retryTimer = undefined;
        this.flush();
      };
      this.retryTimer = setTimeout(retry, backoffMs(++this.failures, 200, 10_000));
    }
  }
}

/** The status that the object should show. `now` dates a transition, and decides nothing. */
export function statusOf(
  object: NodeConfigState,
  reports: readonly StreamReport[],
  now: number,
): NodeConfigStateStatus {
  return {
    agent: { version: VERSION, features: FEATURES },
    observedGeneration: object.metadata.generation,
    conditions: mergeConditions(object.status?.conditions, readinessConditions(readinessOf(reports)), now),
    streams: [...reports],
  };
}

function readinessOf(reports: readonly StreamReport[]): Readiness {
  const failures = reports.filter(({ phase }) => phase === 'Failed');
  const failure = failures.find(({ retrying }) => !retrying) ?? failures[0];
  if (failure) {
    const { name, reason = 'Failed', message, retrying } = failure;
    return { state: retrying ? 'reconciling' : 'stalled', reason, message: `stream ${name}: ${message}` };
  }
  const applying = reports.filter(({ phase }) => phase === 'Applying').map(({ name }) => name);
  if (applying.length > 0)
    return { state: 'reconciling', reason: 'Applying', message: `applying ${listExamples(applying)}` };
  const noticed = reports.find(({ reason }) => reason !== undefined);
  const message = noticed ? `stream ${noticed.name}: ${noticed.message}` : 'every stream is loaded';
  return { state: 'ready', reason: noticed?.reason ?? 'Loaded', message };
}
