import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { LEASES } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { messageOf } from '../api/result.ts';
import { pause } from './backoff.ts';
import type { CallOptions } from './call-options.ts';
import type { KubeClient } from './client.ts';
import { isAlreadyExists, isConflict, isNotFound } from './errors.ts';
import type { Log } from './log.ts';

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export interface LeaderElectionOptions {
  name: string;
  namespace: string;
  /** How long others wait for a silent leader. */
  leaseDurationMs?: number;
  /** How long a leader goes on without a renewal. Two thirds of the lease unless set. */
  renewDeadlineMs?: number;
  retryPeriodMs?: number;
  log?: Log;
}

/**
 * Elects one leader by a Lease. Machines' clocks needn't agree: a candidate times, on its own monotonic clock,
 * how long the lease has gone unchanged, and the leader stands down before that time can have passed.
 */
export class LeaderElection {
  readonly identity = `${hostname()}_${randomUUID()}`;
  /** After `acquire`: resolves when that term ends other than by `release`. Then `acquire` may be called again. */
  lost?: Promise<void>;
  /** The last fault in reading or writing the lease, until that works again. */
  error?: Error;
  readonly #client: KubeClient;
  readonly #options: LeaderElectionOptions;
  readonly #leaseMs: number;
  readonly #deadlineMs: number;
  readonly #retryMs: number;
  #held?: Lease;
  #observed?: { record: string; at: number };
  #leadsUntil = 0;
  #term = new AbortController();
  #renewing: Promise<void> = Promise.resolve();

  constructor(client: KubeClient, options: LeaderElectionOptions) {
    this.#client = client;
    this.#options = options;
    this.#leaseMs = options.leaseDurationMs ?? 15_000;
    this.#deadlineMs = options.renewDeadlineMs ?? (this.#leaseMs * 2) / 3;
    this.#retryMs = options.retryPeriodMs ?? this.#deadlineMs / 5;
    if (!(this.#retryMs < this.#deadlineMs && this.#deadlineMs < this.#leaseMs)) {
      throw new Error(
        'the retry period must be shorter than the renew deadline, and that shorter than the lease',
      );
    }
  }

  /** Reads the clock, so it is right even in a process that has just woken from a long pause. */
  get isLeader(): boolean {
    return performance.now() < this.#leadsUntil;
  }

  /** Waits until we lead. False if the signal aborts first. */
  async acquire(signal?: AbortSignal): Promise<boolean> {
    while (!signal?.aborted) {
      const started = performance.now();
      if ((await this.#attempt(signal)) === 'ours' && performance.now() < started + this.#deadlineMs) {
        this.#leadsUntil = started + this.#deadlineMs;
        this.#term = new AbortController();
        this.lost = new Promise((onLost) => {
          this.#renewing = this.#renew(this.#term.signal, onLost);
        });
        this.#options.log?.info({ identity: this.identity }, 'became the leader');
        return true;
      }
      await pause(this.#retryMs * (1 + Math.random() / 4), signal);
    }
    return false;
  }

  /** Stands down, and frees the lease so that the next leader needn't wait. Finish all writes first. */
  async release(): Promise<void> {
    const led = this.isLeader;
    this.#term.abort();
    await this.#renewing;
    this.#leadsUntil = 0;
    this.#held = undefined;
    if (!led) return;
    const patch = [
      { op: 'test', path: '/spec/holderIdentity', value: this.identity },
      { op: 'replace', path: '/spec/holderIdentity', value: '' },
    ];
    await this.#client
      .patch(LEASES, this.#options, patch, { ...this.#call(), type: 'json' })
      .catch((error: unknown) =>
        this.#options.log?.warn({ error: messageOf(error) }, "can't free the lease"),
      );
  }

  async #renew(released: AbortSignal, onLost: () => void): Promise<void> {
    for (;;) {
      await pause(Math.max(0, Math.min(this.#retryMs, this.#leadsUntil - performance.now())), released);
      const started = performance.now();
      if (released.aborted) return;
      const outcome = this.isLeader ? await this.#attempt(released) : 'unknown';
      if (released.aborted) return;
      // A renewal that comes back after the deadline doesn't revive the term.
      if (outcome === 'theirs' || !this.isLeader) break;
      if (outcome === 'ours') this.#leadsUntil = started + this.#deadlineMs;
    }
    this.#leadsUntil = 0;
    this.#held = undefined;
    this.#options.log?.warn({ identity: this.identity }, 'lost the lease');
    onLost();
  }

  async #attempt(signal: AbortSignal | undefined): Promise<'ours' | 'theirs' | 'unknown'> {
    const call = this.#call(signal);
    const known = this.#held;
    this.#held = undefined;
    try {
      const lease = known ?? (await this.#client.get<Lease>(LEASES, this.#options, call));
      this.error = undefined;
      if (lease && this.#belongsToAnother(lease)) return 'theirs';
      const claim = this.#claim(lease);
      this.#held = await (lease
        ? this.#client.replace(LEASES, claim, call)
        : this.#client.create(LEASES, claim, call));
      return 'ours';
    } catch (error) {
      if (known && (isConflict(error) || isNotFound(error))) return this.#attempt(signal);
      if (isConflict(error) || isAlreadyExists(error) || signal?.aborted) return 'unknown';
      this.error = error as Error;
      this.#options.log?.warn(
        { lease: this.#options.name, error: messageOf(error) },
        "can't update the lease",
      );
      return 'unknown';
    }
  }

  #belongsToAnother({ spec = {} }: Lease): boolean {
    if (!spec.holderIdentity || spec.holderIdentity === this.identity) return false;
    const record = JSON.stringify(spec);
    if (this.#observed?.record !== record) this.#observed = { record, at: performance.now() };
    const durationMs = (spec.leaseDurationSeconds ?? this.#leaseMs / 1000) * 1000;
    return performance.now() < this.#observed.at + durationMs;
  }

  #claim(lease: Lease | undefined): Lease {
    const { name, namespace } = this.#options;
    // The API takes exactly six decimals.
    const now = new Date().toISOString().replace('Z', '000Z');
    const takeover = { acquireTime: now, leaseTransitions: (lease?.spec?.leaseTransitions ?? -1) + 1 };
    return {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: lease?.metadata ?? { name, namespace },
      spec: {
        ...(lease?.spec?.holderIdentity === this.identity ? lease.spec : takeover),
        holderIdentity: this.identity,
        leaseDurationSeconds: Math.ceil(this.#leaseMs / 1000),
        renewTime: now,
      },
    };
  }

  /** A request that hangs must leave time for another before the deadline. */
  #call(signal?: AbortSignal): CallOptions {
    return { exempt: true, retry: false, timeoutMs: this.#deadlineMs / 2, signal };
  }
}
