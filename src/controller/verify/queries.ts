/** Keeps asking Prometheus the queries of each stream's latest plan, at a pace that doesn't grow with the fleet. */
import { jsonEqual } from '../../api/json.ts';
import type { QueryResult } from '../../desired/snapshot.ts';
import { pause } from '../../kube/backoff.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { Query } from '../../rollout/node/queries.ts';
import { queueOf, type Context } from '../context.ts';
import { askPrometheus } from './prometheus.ts';

const AT_ONCE = 4;
/** Each of those rests this long after an answer, which makes at most 20 queries a second. */
const REST_MS = 200;
const REPEAT_MS = 5000;

export class Queries {
  readonly queue: WorkQueue;
  readonly #wanted = new Map<string, Query & { stream: string; result?: QueryResult }>();

  constructor(context: Context, url: string, poke: (stream: string) => void) {
    const reconcile = async (id: string): Promise<void> => {
      const query = this.#wanted.get(id);
      if (!query) return;
      const result = await askPrometheus(url, query, context.signal);
      if (!jsonEqual(result, query.result)) {
        query.result = result;
        poke(query.stream);
      }
      this.queue.addAfter(id, REPEAT_MS);
      await pause(REST_MS);
    };
    this.queue = queueOf(context, 'prometheus', reconcile, AT_ONCE);
  }

  readonly resultOf = (id: string): QueryResult | undefined => this.#wanted.get(id)?.result;

  /** Takes in a stream's latest plan. */
  follow({ name, queries }: Pick<StreamPlan, 'name' | 'queries'>): void {
    const ids = new Set(queries.map(({ id }) => id));
    for (const { id, stream } of this.#wanted.values()) {
      if (stream === name && !ids.has(id)) this.#wanted.delete(id);
    }
    for (const query of queries.filter(({ id }) => !this.#wanted.has(id))) {
      this.#wanted.set(query.id, { ...query, stream: name });
      this.queue.add(query.id);
    }
  }
}
