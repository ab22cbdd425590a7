import { randomBytes } from 'node:crypto';
import { abridge } from '../api/limits.ts';
import { EVENTS } from '../api/names.ts';
import { type KubeObject, timestamp } from '../api/object.ts';
import { messageOf } from '../api/result.ts';
import type { KubeClient } from './client.ts';
import { isNotFound } from './errors.ts';
import type { Log } from './log.ts';

export interface EventRecorderOptions {
  component: string;
  host?: string;
  log?: Log;
}

export interface KubeEvent extends KubeObject {
  involvedObject: { apiVersion: string; kind: string; name: string; namespace?: string; uid?: string };
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  count: number;
  firstTimestamp: string;
  lastTimestamp: string;
  source: { component: string; host?: string };
  reportingComponent: string;
}

/** Lets `burst` through at once, and then one in each `everyMs`. */
class TokenBucket {
  #fullAt = 0;

  take(burst: number, everyMs: number): boolean {
    const now = performance.now();
    if (this.#fullAt - now > (burst - 1) * everyMs) return false;
    this.#fullAt = Math.max(this.#fullAt, now) + everyMs;
    return true;
  }
}

const PER_OBJECT = [25, 10_000] as const;
const IN_ALL = [200, 100] as const;
const MAX_REMEMBERED = 1024;
const MAX_MESSAGE = 1024;

/** Gets or makes an entry, and forgets the one that has gone unused the longest. */
function remembered<T>(map: Map<string, T>, key: string, make: () => T): T {
  const value = map.get(key) ?? make();
  map.delete(key);
  map.set(key, value);
  if (map.size > MAX_REMEMBERED) map.delete(map.keys().next().value as string);
  return value;
}

/** Writes Events one at a time, in the background. They are news, not state: one that can't be sent is dropped. */
export class EventRecorder {
  readonly #client: KubeClient;
  readonly #options: EventRecorderOptions;
  readonly #events = new Map<string, KubeEvent>();
  readonly #buckets = new Map<string, TokenBucket>();
  readonly #overall = new TokenBucket();
  readonly #unsent = new Set<KubeEvent>();
  readonly #created = new WeakSet<KubeEvent>();
  #sending?: Promise<void>;

  constructor(client: KubeClient, options: EventRecorderOptions) {
    this.#client = client;
    this.#options = options;
  }

  /** A repeat raises the count of the first Event. `kubectl describe` needs the object's uid to show it. */
  record(object: KubeObject, type: KubeEvent['type'], reason: string, message: string): void {
    const { name, namespace, uid } = object.metadata;
    const subject = JSON.stringify([object.kind, namespace, name, uid, type]);
    const text = abridge(message, MAX_MESSAGE);
    const key = `${subject} ${reason} ${text}`;
    const event = remembered(this.#events, key, () => this.#newEvent(object, type, reason, text));
    event.count++;
    event.lastTimestamp = timestamp(Date.now());
    if (this.#unsent.has(event) || this.#unsent.size >= MAX_REMEMBERED) return;
    if (!remembered(this.#buckets, subject, () => new TokenBucket()).take(...PER_OBJECT)) return;
    if (!this.#overall.take(...IN_ALL)) return;
    this.#unsent.add(event);
    this.#sending ??= this.#sendAll();
  }

  /** Resolves when all that was recorded has been sent or dropped. */
  async flush(): Promise<void> {
    await this.#sending;
  }

  #newEvent(object: KubeObject, type: KubeEvent['type'], reason: string, message: string): KubeEvent {
    const { name, namespace, uid } = object.metadata;
    const { component, host } = this.#options;
    const now = timestamp(Date.now());
    const prefix = name.slice(0, 200).replace(/[^a-z0-9]+$/, '');
    return {
      apiVersion: 'v1',
      kind: 'Event',
      // The server keeps the Events of cluster-scoped objects in `default`.
      metadata: { name: `${prefix}.${randomBytes(8).toString('hex')}`, namespace: namespace ?? 'default' },
      involvedObject: { apiVersion: object.apiVersion, kind: object.kind, name, namespace, uid },
      type,
      reason,
      message,
      count: 0,
      firstTimestamp: now,
      lastTimestamp: now,
      source: { component, host },
      reportingComponent: component,
    };
  }

  async #sendAll(): Promise<void> {
    for (const event of this.#unsent) {
      this.#unsent.delete(event);
      await this.#send(event).catch((error: unknown) => {
        this.#options.log?.warn({ reason: event.reason, error: messageOf(error) }, "can't record an Event");
      });
    }
    this.#sending = undefined;
  }

  async #send(event: KubeEvent): Promise<void> {
    if (this.#created.has(event)) {
      try {
        const { count, lastTimestamp } = event;
        await this.#client.patch(EVENTS, event.metadata, { count, lastTimestamp });
        return;
      } catch (error) {
        // Events expire after an hour.
        if (!isNotFound(error)) throw error;
      }
    }
    this.#created.add(event);
    await this.#client.create(EVENTS, event);
  }
}
