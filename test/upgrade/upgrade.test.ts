/** The released version leaves a fleet in the middle of its rollouts, and this version takes over. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { encodeBundle } from '../../src/api/bundle.ts';
import { FEATURES, featuresOf } from '../../src/api/features.ts';
import { CONFIG_MAPS } from '../../src/api/names.ts';
import { storedStream } from '../../src/desired/stream-input.ts';
import { bundleOf } from '../agent/bundles.ts';
import { CONTROL_PLANE, describeIf } from '../support/suites.ts';
import { Fleet, NODES, until } from './fleet.ts';
import { type Build, buildReleased, currentBuild, HISTORY } from './released.ts';

const TARGETS = ['settled', 'canary', 'halt', 'probe'];
const STREAMS = [...TARGETS, 'removal'];
const everywhere = (value) => NODES.map(() => value);

const reaches = (fleet: Fleet, target, reason) =>
  until(async () => expect(await fleet.reason(target), target).toBe(reason));

/** Each stream replaces a file of the node's own, and is named for the state in which it is left. */
async function startRollouts(fleet: Fleet) {
  const waitsForGo =
    'grep v1 "$KCC_DIR/app.conf" || while [ ! -e "$1/go" ] && [ -d "$1" ]; do sleep 0.3; done';
  const health = { exec: { command: ['sh', '-c', waitsForGo, 'sh', fleet.dir] }, timeout: '10m' };
  for (const stream of STREAMS) {
    fleet.plant(stream, 'original', 0o600);
    await fleet.putStream(stream, stream === 'probe' ? { health } : {});
    await fleet.putFiles(stream, 'v1');
  }
  for (const stream of STREAMS) await reaches(fleet, stream, 'Loaded');

  await fleet.putStream('removal', { rollout: { nodeLabelSelector: 'name=n1' } });
  await fleet.api('DELETE', 'nodefilesets/removal');
  await fleet.putFiles('settled', 'v2');
  await fleet.putFiles('canary', 'v2', { updateStrategy: { rollingUpdate: { canary: 1 } } });
  await fleet.putFiles('halt', 'bad');
  await fleet.putFiles('probe', 'v2');
  await reaches(fleet, 'settled', 'Loaded');
  await reaches(fleet, 'canary', 'Canary');
  await reaches(fleet, 'halt', 'Halted');
  await until(async () => {
    expect(fleet.actions('canary')).toEqual(['v1,v2', 'v1', 'v1']);
    expect(fleet.actions('halt').sort()).toEqual(['v1', 'v1', 'v1,bad,v1']);
    expect(fleet.actions('probe').sort()).toEqual(['v1', 'v1', 'v1,v2']);
    expect(fleet.actions('removal')).toEqual(['v1,nothing', 'v1', 'v1']);
    const [{ spec }] = await fleet.states();
    expect(spec.streams.map(({ name }) => name)).not.toContain('removal');
  });
}

/** All that an upgrade must leave as it is. */
async function snapshot(fleet: Fleet) {
  const states = await fleet.states();
  const pick = (list, stream, ...fields) =>
    fields.map((field) => list?.find(({ name }) => name === stream)?.[field]);
  return {
    reasons: await Promise.all(TARGETS.map((target) => fleet.reason(target))),
    streams: STREAMS.map((stream) => ({
      stream,
      entries: states.map(({ spec }) => pick(spec.streams, stream, 'bundle', 'hash', 'attempt', 'remove')),
      reports: states.map(({ status }) => pick(status.streams, stream, 'phase', 'writtenHash', 'loadedHash')),
      contents: fleet.contents(stream),
      stats: fleet.stats(stream),
      actions: fleet.actions(stream),
    })),
  };
}

const features = async (fleet: Fleet) =>
  (await fleet.states()).map(({ status }) => featuresOf(status?.agent));

async function histories(fleet: Fleet, build: Build) {
  const history = async (target, ...flags) =>
    JSON.parse(await fleet.kcc(build, 'rollout', 'history', `fileset/${target}`, '-o', 'json', ...flags));
  return [await history('canary'), await history('halt'), await history('settled', '--revision', '1')];
}

async function finishRollouts(fleet: Fleet, build: Build) {
  writeFileSync(join(fleet.dir, 'go'), '');
  await fleet.putFiles('canary', 'v2');
  await fleet.putStream('removal');
  await fleet.kcc(build, 'rollout', 'undo', 'fileset/halt');
  await fleet.kcc(build, 'rollout', 'undo', 'fileset/settled');
  for (const target of TARGETS) await reaches(fleet, target, 'Loaded');
  await until(() => expect(fleet.actions('removal')).toEqual(everywhere('v1,nothing')));

  expect(fleet.actions('settled')).toEqual(everywhere('v1,v2,v1'));
  expect(fleet.actions('canary')).toEqual(everywhere('v1,v2'));
  expect(fleet.actions('probe')).toEqual(everywhere('v1,v2'));
  expect(fleet.actions('halt').sort()).toEqual(['v1', 'v1', 'v1,bad,v1']);
  expect(fleet.stats('settled').map(({ mode }) => mode)).toEqual(everywhere(0o644));
  expect(fleet.contents('removal')).toEqual(everywhere('original'));
  expect(fleet.stats('removal').map(({ mode }) => mode)).toEqual(everywhere(0o600));
}

/** With the controller stopped, a released agent is handed a bundle that it should never have got. */
async function downgradeAndForceBundle(fleet: Fleet, released: Build, current: Build) {
  await fleet.stopController();
  await fleet.runAgents(released, ['n1']);
  await until(async () => expect(await features(fleet)).toEqual([[], FEATURES, FEATURES]));

  const bundle = bundleOf({ a: { content: 'new', path: '/etc/forced.conf' } }, { onRemove: [] }, 'forced');
  await fleet.cluster.apply(encodeBundle(bundle, 'kcc-system'));
  await fleet.patch('nodeconfigstates', 'n1', {
    spec: { streams: [{ name: 'forced', bundle: bundle.name, attempt: 1 }] },
  });
  const report = async () => (await fleet.states())[0].status.streams.find(({ name }) => name === 'forced');
  await until(async () => expect((await report()).message).toContain("isn't in format 1"));
  expect(fleet.contents('forced')[0]).toBeUndefined();
  await fleet.runAgents(current, ['n1']);
  await until(() => expect(fleet.contents('forced')[0]).toBe('new'));
}

describeIf([CONTROL_PLANE, HISTORY, 'tar'], 'an upgrade from the released version', () => {
  let released: Build;
  beforeAll(async () => void (released = await buildReleased()));

  it.concurrent.for([
    ['controller', 'agents'],
    ['agents', 'controller'],
  ])(
    'changes nothing on the nodes, and its rollouts can be finished: the %s first, then the %s',
    { timeout: 300_000 },
    async (order, { onTestFinished, onTestFailed }) => {
      const [fleet, current] = [new Fleet(), currentBuild()];
      onTestFinished(() => fleet.cluster.stop());
      onTestFailed(() => console.error(fleet.logs()));
      await fleet.start(released);
      await startRollouts(fleet);
      await fleet.sync(TARGETS);
      const [before, history] = [await snapshot(fleet), await histories(fleet, released)];

      for (const part of order) {
        if (part === 'controller') await fleet.installCrds(current);
        await (part === 'controller' ? fleet.runController(current) : fleet.runAgents(current));
        await fleet.sync(TARGETS);
        await until(async () => expect(await snapshot(fleet), `after the ${part}`).toEqual(before));
      }

      await until(async () => expect(await features(fleet)).toEqual(everywhere(FEATURES)));
      expect(await histories(fleet, current)).toMatchObject(history);
      await finishRollouts(fleet, current);
      if (order[0] === 'agents') await downgradeAndForceBundle(fleet, released, current);
    },
  );

  it.concurrent(
    'keeps a released agent from a bundle that needs a feature, until it is upgraded',
    { timeout: 300_000 },
    async ({ onTestFinished, onTestFailed }) => {
      const [fleet, current] = [new Fleet(), currentBuild()];
      onTestFinished(() => fleet.cluster.stop());
      onTestFailed(() => console.error(fleet.logs()));
      await fleet.start(current);
      await until(async () => expect(await features(fleet)).toEqual(everywhere(FEATURES)));
      // A downgrade is the harder case, since it leaves the later agent's features in the status.
      await fleet.runAgents(released, ['n1']);
      await until(async () => expect((await features(fleet))[0]).toEqual([]));
      await fleet.putStream('app', { onRemove: [] });
      await fleet.putFiles('app', 'v1');
      await until(() => expect(fleet.actions('app')).toEqual(['', 'v1', 'v1']));
      expect(await fleet.kcc(current, 'explain', 'n1')).toContain('AgentTooOld');
      const [{ spec }] = await fleet.states();
      expect(spec?.streams?.find(({ bundle }) => bundle)).toBeUndefined();

      await fleet.runAgents(current, ['n1']);
      await reaches(fleet, 'app', 'Loaded');
      expect(fleet.actions('app')).toEqual(everywhere('v1'));
    },
  );

  it.concurrent(
    'moves policies out of a record only when one is edited, after which the released controller holds its nodes',
    { timeout: 300_000 },
    async ({ onTestFinished, onTestFailed }) => {
      const [fleet, current] = [new Fleet(), currentBuild()];
      onTestFinished(() => fleet.cluster.stop());
      onTestFailed(() => console.error(fleet.logs()));
      const putPolicy = (value) =>
        fleet.cluster.apply({
          apiVersion: 'nodeconfig.dev/v1alpha1',
          kind: 'NodeOverridePolicy',
          metadata: { name: 'tune' },
          spec: {
            stream: 'app',
            targetNodes: { nodeNames: ['n1'] },
            overriders: { plaintext: [{ operator: 'replace', path: '/files/app.conf/content', value }] },
          },
        });
      const records = async () =>
        (await fleet.cluster.client.list(CONFIG_MAPS, { namespace: 'kcc-system' })).filter(
          (object) => storedStream(object) === 'app',
        );
      const formats = async () => (await records()).map(({ data }) => data.format);
      await fleet.start(released);
      await putPolicy('old');
      await fleet.putStream('app');
      await fleet.putFiles('app', 'v1');
      await reaches(fleet, 'app', 'Loaded');

      await fleet.installCrds(current);
      await fleet.runController(current);
      await fleet.sync(['app']);
      expect([await formats(), fleet.actions('app')]).toEqual([['1'], ['old', 'v1', 'v1']]);
      await putPolicy('new');
      await until(() => expect(fleet.actions('app')[0]).toBe('old,new'));
      await reaches(fleet, 'app', 'Loaded');
      await putPolicy('bad');
      await reaches(fleet, 'app', 'Halted');
      await until(() => expect(fleet.actions('app')[0]).toBe('old,new,bad,new'));
      expect(await formats()).toEqual(['2', '2']);

      await fleet.stopController();
      const before = await records();
      await fleet.runController(released);
      await reaches(fleet, 'app', 'ValidateFailed');
      await fleet.sync([]);
      expect(await records()).toEqual(before);
      await fleet.runController(current);
      await reaches(fleet, 'app', 'Halted');
      expect(fleet.actions('app')).toEqual(['old,new,bad,new', 'v1', 'v1']);
    },
  );
});
