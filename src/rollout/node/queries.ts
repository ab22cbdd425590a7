/**
 * Judges a changed node by the `prometheus` tests of `rollout.verify`.
 *
 * To learn whether a test fails on the earlier files too, we ask what its query gave just before the change. Asking
 * again after a revert wouldn't do: a query over the last five minutes goes on failing for that long.
 */
import { formatDuration } from '../../api/duration.ts';
import { digest } from '../../api/go-json.ts';
import type { Verification } from '../../api/kinds/config-stream.ts';
import type { QueryNote, StreamEntry } from '../../api/kinds/node-config-state.ts';
import { exactTime } from '../../api/object.ts';
import type { QueryResult } from '../../desired/snapshot.ts';
import type { Clock } from '../clock.ts';
import { withNodeName } from './promql.ts';
import { timeoutOf, type TestOutcome } from './verify.ts';

/** A query that a plan asks the controller to make. */
export interface Query {
  /** Stands for the stream, the node, the query and this try, so that no answer serves a later change. */
  id: string;
  promql: string;
  /** The time to evaluate it at. The default is now. */
  time?: string;
}

export interface QueryContext {
  node: string;
  entry: StreamEntry;
  /** Tells this run of the tests from the node's other runs. */
  round: string;
  clock: Clock;
  /** Asks for a query, and gives its latest result. A command, and a controller that has just started, have none. */
  ask: (query: Query) => QueryResult | undefined;
}

type Finding = QueryResult['outcome'] | 'unknown' | 'failed' | 'failedBefore';

/** Of several tests, the one with the first of these findings decides. */
const PRECEDENCE: Finding[] = [
  'failed',
  'invalid',
  'unknown',
  'unanswered',
  'series',
  'failedBefore',
  'empty',
];

function examine(
  test: Verification,
  failingSince: string | undefined,
  { node, entry, round, clock, ask }: QueryContext,
): { finding: Finding; message?: string } {
  const promql = withNodeName(test.prometheus?.query ?? '', node);
  const resultAt = (time?: string): QueryResult | undefined =>
    ask({ id: digest([entry.name, node, round, promql, time], 20), promql, time });
  const now = resultAt();
  if (now?.outcome !== 'series') return { finding: now?.outcome ?? 'unknown', message: now?.message };
  if (failingSince === undefined || !clock.hasLasted(failingSince, timeoutOf(test)))
    return { finding: 'series', message: `its Prometheus query returns ${now.message}` };

  const before = resultAt(entry.slot?.since);
  if (before?.outcome === 'series') return { finding: 'failedBefore' };
  if (before?.outcome !== 'empty') return { finding: before?.outcome ?? 'unknown', message: before?.message };
  const message = `after ${formatDuration(timeoutOf(test))}, its Prometheus query still returns ${now.message}`;
  return { finding: 'failed', message };
}

/** Gives one outcome for all the tests, and the note from which commands learn of it, since they can't ask Prometheus. */
export function judgeQueries(
  tests: readonly Verification[],
  stored: QueryNote | undefined,
  context: QueryContext,
): { outcome: TestOutcome; note?: QueryNote } {
  const of = digest(
    tests.map(({ prometheus }) => prometheus?.query),
    12,
  );
  const earlier = stored?.of === of ? stored : undefined;
  const findings = tests
    .map((test) => examine(test, earlier?.failingSince, context))
    .sort((a, b) => PRECEDENCE.indexOf(a.finding) - PRECEDENCE.indexOf(b.finding));
  const { finding = 'empty', message = '' } = findings[0] ?? {};
  switch (finding) {
    case 'empty':
      return { outcome: { kind: 'passed' } };
    case 'failed':
      return { outcome: { kind: 'failed', message } };
    case 'failedBefore':
      return { outcome: { kind: 'inconclusive' }, note: earlier };
    case 'unknown':
      return {
        outcome: { kind: 'pending', message: earlier?.message ?? 'Prometheus has yet to answer' },
        note: earlier,
      };
    default: {
      const failingSince =
        earlier?.failingSince ?? (finding === 'series' ? exactTime(context.clock.now) : undefined);
      const note = { of, message, failingSince, invalid: finding === 'invalid' || undefined };
      return { outcome: { kind: 'pending', message }, note };
    }
  }
}
