/** Judges a changed node by the `pod` and `nodeCondition` tests of `rollout.verify`. */
import { durationOr, formatDuration } from '../../api/duration.ts';
import { digest } from '../../api/go-json.ts';
import { getKey } from '../../api/json.ts';
import type { Verification } from '../../api/kinds/config-stream.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import type { FleetNode } from '../../api/node.ts';
import type { PodTestResult } from '../../desired/snapshot.ts';
import type { Clock } from '../clock.ts';

/** A test pod that a plan asks the controller to run. */
export interface PodTest {
  /** Stands for the stream, the node, the files under test and this try. It is a DNS label, so it can name the pod. */
  id: string;
  stream: string;
  node: string;
  runtimeClassName?: string;
}

/** An `inconclusive` test isn't held against the change, but proves nothing either. */
export type TestOutcome =
  | { kind: 'passed' }
  | { kind: 'inconclusive' }
  | { kind: 'pending'; message: string }
  | { kind: 'failed'; message: string };

/** The name of the pod tests in `failedBefore`, where the other tests go by the type of their condition. */
export const POD_TESTS = 'pod';

export const timeoutOf = ({ timeout }: Verification): number => durationOr(timeout, 120_000);

function statusOf({ conditions }: Pick<FleetNode, 'conditions'>, type: string): string | undefined {
  return getKey(conditions, type);
}

/** The types of the conditions that the Node doesn't have as the tests want them. */
export function unmetConditions(
  tests: readonly Verification[],
  node: Pick<FleetNode, 'conditions'>,
): string[] {
  return tests.flatMap(({ nodeCondition }) =>
    nodeCondition && statusOf(node, nodeCondition.type) !== nodeCondition.status ? nodeCondition.type : [],
  );
}

/** `since` is when the Node was first seen to fail it. */
export function judgeCondition(
  test: Verification,
  node: FleetNode,
  { since, failedBefore, clock }: { since?: string; failedBefore: readonly string[]; clock: Clock },
): TestOutcome {
  const { type = '', status } = test.nodeCondition ?? {};
  const actual = statusOf(node, type);
  if (actual === status) return { kind: 'passed' };
  const message = `the Node's condition ${type} is ${actual ?? 'missing'}, and should be ${status}`;
  if (since === undefined || !clock.hasLasted(since, timeoutOf(test))) return { kind: 'pending', message };
  return failedBefore.includes(type) ? { kind: 'inconclusive' } : { kind: 'failed', message };
}

/** `round` tells this run of the test from the node's other runs. */
export function podTestOf(
  { name: stream, bundle }: StreamEntry,
  node: string,
  { pod }: Verification,
  round: string | undefined,
): PodTest {
  const runtimeClassName = pod?.runtimeClassName;
  const id = `verify-${digest([stream, node, bundle, round, runtimeClassName], 20)}`;
  return { id, stream, node, runtimeClassName };
}

/** `since` is when the pod was first seen. A pod that can't be created says nothing of the node, so it fails nothing. */
export function judgePod(
  test: Verification,
  result: PodTestResult | undefined,
  since: string | undefined,
  clock: Clock,
): TestOutcome {
  const cause = result?.message ? `: ${result.message}` : '';
  switch (result?.outcome) {
    case 'passed':
      return { kind: 'passed' };
    case 'refused':
      return { kind: 'inconclusive' };
    case 'failed':
      return { kind: 'failed', message: `its test pod failed${cause}` };
    case 'uncreated':
      return { kind: 'pending', message: `its test pod can't be created${cause}` };
    default:
      return result && since !== undefined && clock.hasLasted(since, timeoutOf(test))
        ? {
            kind: 'failed',
            message: `its test pod didn't finish within ${formatDuration(timeoutOf(test))}${cause}`,
          }
        : { kind: 'pending', message: `its test pod has yet to finish${cause}` };
  }
}
