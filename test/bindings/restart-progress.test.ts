import { describe, expect, it } from 'vitest';
import type { NodeConfigState } from '../../src/api/kinds/node-config-state.ts';
import { advance, initialRestarts, verdictOf } from '../../src/bindings/restart-progress.ts';
import { RestartCache } from '../../src/controller/bindings/restart-cache.ts';
import { storedRestarts, restartsPatch, type PendingRestarts } from '../../src/bindings/pending-restarts.ts';
import type { Pod } from '../../src/bindings/pod.ts';
import { workloadOf } from '../../src/bindings/workload.ts';
import { selfMounted, workload } from './objects.ts';

const MINUTE = 60_000;

/** A node that was given `given`, and has written and loaded `written`. */
function stateOf(written: string, given = written, entries: PendingRestarts[] = []): NodeConfigState {
  const state: NodeConfigState = {
    apiVersion: 'nodeconfig.dev/v1alpha1',
    kind: 'NodeConfigState',
    metadata: { name: 'a' },
    spec: { streams: [{ name: 's', hash: given, bundle: given }] },
    status: {
      agent: {},
      streams: [{ name: 's', bundle: written, phase: 'Ready', writtenHash: written, loadedHash: written }],
    },
  };
  Object.assign(state.metadata, (restartsPatch(state, entries) as NodeConfigState).metadata);
  return state;
}

const pod = (uid: string, more = {}): Pod => ({
  apiVersion: 'v1',
  kind: 'Pod',
  hostPaths: [],
  ending: false,
  metadata: { name: uid, namespace: 'edge' },
  uid,
  controller: { kind: 'DaemonSet', name: 'app', uid: 'ds' },
  ready: true,
  probed: true,
  restarts: 0,
  ...more,
});

/** One node with one DaemonSet. Each step goes through the annotation, as after a restart of the controller. */
function node(more = {}) {
  const object = workload('DaemonSet', 'edge', 'app', selfMounted(), more);
  const daemonSet = workloadOf({ ...object, metadata: { ...object.metadata, uid: 'ds' } });
  let pending: PendingRestarts = { stream: 's', hash: 'old' };
  return (state: NodeConfigState, pods: Pod[], now = 0, observed = {}) => {
    const step = advance(pending, {
      state,
      nodeReady: true,
      pods: pods.map((each) => ({ pod: each, workload: daemonSet })),
      daemons: new Map([['ds', daemonSet]]),
      hidden: new Set(),
      readySince: () => 0,
      deadlineMs: 10 * MINUTE,
      now,
      ...observed,
    });
    pending = storedRestarts(stateOf('', '', [step.pending]))[0]!;
    const verdict = verdictOf(pending, state, () => undefined)?.state;
    return { verdict, restart: step.restart.map(({ uid }) => uid), wakeAt: step.wakeAt };
  };
}

describe("a node's pending restarts", () => {
  const changed = stateOf('new');

  it('says waiting from the moment that new files are reported', () => {
    expect(verdictOf({ stream: 's', hash: 'old' }, changed, () => undefined)?.state).toBe('waiting');
  });

  it('opens on what the node has loaded, and not before that can be told', () => {
    expect(initialRestarts(changed, 's')?.hash).toBe('new');
    expect(initialRestarts({ ...changed, status: undefined }, 's')?.hash).toBe('');
    expect(initialRestarts({ ...changed, spec: {}, status: undefined }, 's')).toBeUndefined();
  });

  it('remembers that a pod was Ready when the new files break it before they are reported', () => {
    const step = node();
    expect(step(stateOf('old', 'new'), [pod('1')])).toMatchObject({ verdict: undefined, restart: [] });
    expect(step(changed, [pod('1', { ready: false })])).toMatchObject({ verdict: 'waiting', restart: ['1'] });
    expect(step(changed, [pod('2', { ready: false, crash: 'boom' })]).verdict).toBe('failed');
    expect(step(changed, [pod('2', { ready: false })]).verdict).toBe('failed');
  });

  it('forgets that when the move is taken back', () => {
    const step = node();
    step(stateOf('old', 'new'), [pod('1')]);
    step(stateOf('old'), [pod('1')]);
    expect(step(changed, [pod('1', { ready: false })])).toMatchObject({ verdict: undefined, restart: ['1'] });
  });

  it('counts the deadline from when the old pod goes, and not while the node is down', () => {
    const step = node();
    step(changed, [pod('1')]);
    expect(step(changed, [pod('1')], 60 * MINUTE).verdict).toBe('waiting');
    expect(step(changed, [pod('1', { ending: true })], 61 * MINUTE).wakeAt).toBe(71 * MINUTE + 1000);
    expect(step(changed, [], 80 * MINUTE, { nodeReady: false }).verdict).toBe('waiting');
    expect(step(changed, [], 90 * MINUTE).verdict).toBe('waiting');
    expect(step(changed, [], 101 * MINUTE).verdict).toBe('failed');
  });

  it.each([
    [{ probed: false }, {}, 3000],
    [{ restarts: 1 }, {}, 10_000],
    [{}, { minReadySeconds: 30 }, 30_000],
  ])('waits for a new pod with %j of a DaemonSet with %j to stay Ready for %i ms', (traits, spec, ms) => {
    const step = node(spec);
    step(changed, [pod('1')]);
    expect(step(changed, [pod('2', traits)], ms - 1)).toMatchObject({ verdict: 'waiting', wakeAt: ms });
    expect(step(changed, [pod('2', traits)], ms).verdict).toBeUndefined();
    expect(step(changed, [pod('2', { ready: false, crash: 'boom' })], 60 * MINUTE).verdict).toBeUndefined();
  });

  it('restarts nothing for a removal, unless that undoes files which a pod failed on', () => {
    const removed = { ...changed, spec: {}, status: { agent: {} } };
    expect(node()(removed, [pod('1')]).restart).toEqual([]);
    const step = node();
    step(changed, [pod('1')]);
    expect(step(removed, [pod('2', { ready: false, crash: 'boom' })]).restart).toEqual(['2']);
  });

  it('spares a pod that its DaemonSet would not put back', () => {
    expect(node()(changed, [pod('1')], 0, { daemons: new Map() })).toMatchObject({
      verdict: undefined,
      restart: [],
    });
  });

  it("keeps what a namespace owes while the controller can't look into it", () => {
    const step = node();
    step(changed, [pod('1')]);
    expect(step(changed, [], 0, { daemons: new Map(), hidden: new Set(['edge']) }).verdict).toBe('waiting');
    expect(step(changed, [pod('1')]).restart).toEqual(['1']);
  });

  it('is behind when the files changed and changed back between two passes', () => {
    const ledger = [{ stream: 's', hash: 'old' }];
    const [there, back] = [stateOf('new', 'new', ledger), stateOf('old', 'old', ledger)];
    const entries = new RestartCache();
    entries.observe(there, back, 's');
    const pending = entries.get(back, 's')!;
    expect(verdictOf(pending, back, () => undefined)?.state).toBe('waiting');
    entries.settle('a', pending);
    expect(entries.get(back, 's')).toEqual(ledger[0]);
  });

  it.each(['{', '{"version":2}', '{"version":1,"streams":[1]}'])(
    'counts as absent when stored as %s',
    (text) => {
      expect(
        storedRestarts({
          ...changed,
          metadata: { name: 'a', annotations: { 'nodeconfig.dev/restarts': text } },
        }),
      ).toEqual([]);
    },
  );
});
