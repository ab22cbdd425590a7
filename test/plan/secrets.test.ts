import { describe, expect, it } from 'vitest';
import { PIN_ANNOTATION } from '../../src/api/names.ts';
import { lookupInFiles } from '../../src/desired/secrets/states.ts';
import { secretVersionsOf } from '../../src/plan/retention.ts';
import { POOL, REF, secretFiles, secretObject } from '../secrets/objects.ts';
import { readiness, restarts, waves } from './scenes.ts';
import { files, World } from './world.ts';

const KEY_ID = 'first---';
const TRUSTING = { 'nodeconfig.dev/trust-node-labels': 'true' };

/** Here a version is the id of the key, and then the value. */
function setSecret(world, secret, keyId = KEY_ID) {
  world.secretOf = lookupInFiles(secret ? [secret] : [], (_stream, _path, value) => `${keyId}${value}`);
}

const values = (world) => world.contents().map((text) => text?.replace(KEY_ID, ''));

function rest(world) {
  let plan = world.pass(5000);
  while (plan.wakeAt < Infinity) plan = world.pass(plan.wakeAt - world.now);
  return plan;
}

/** It has settled on the value `one`. */
function fleet(count, spec = {}, annotations = {}) {
  const world = new World(count, { rollout: { maxUnavailable: 4 } });
  for (const node of world.nodes.keys()) world.label(node, { [POOL]: 'a', pool: 'a' });
  setSecret(world, secretObject('one', annotations));
  world.edit('main', { config: secretFiles(), ...spec });
  rest(world);
  return world;
}

describe('a rotation', () => {
  it('is a release like any other, within the budget', () => {
    const world = fleet(8);
    setSecret(world, secretObject('two'));
    expect(waves(world)).toEqual([1, 1, 2, 4]);
    expect(new Set(values(world))).toEqual(new Set(['two']));
  });

  it('halts and rolls back, gives a new node the earlier value, and goes on once the Secret is corrected', () => {
    const world = fleet(3);
    let tried = 0;
    world.fails = (text) => text.endsWith('bad') && ++tried > 1;
    setSecret(world, secretObject('bad'));
    const plan = rest(world);
    expect(readiness(plan).message).toContain('a new value of a secret of NodeFileSet/main is halted');
    expect(secretVersionsOf(plan)).toContain(`${KEY_ID}one`);
    world.addNode('new');
    rest(world);
    expect(values(world)).toEqual(Array(4).fill('one'));

    setSecret(world, secretObject('good'));
    rest(world);
    expect(values(world)).toEqual(Array(4).fill('good'));
  });

  it('is in the history, from which a pin brings the earlier value back, unless the key is lost', () => {
    const world = fleet(2);
    for (const value of ['two', 'three']) {
      setSecret(world, secretObject(value));
      rest(world);
    }
    expect(world.record('main').log.current.causes).toEqual([
      { kind: 'secret', name: 'node-secrets/login/password' },
    ]);
    expect(secretVersionsOf(world.plan())).toContain(`${KEY_ID}one`);
    world.edit('main', {}, { [PIN_ANNOTATION]: 'release/1' });
    rest(world);
    expect(values(world)).toEqual(['one', 'one']);
    setSecret(world, secretObject('three'), 'second--');
    expect(readiness(rest(world)).message).toContain('a key that the controller has lost');
  });

  it("doesn't give a new node a version whose key is lost", () => {
    const world = fleet(2);
    setSecret(world, secretObject('one'), 'second--');
    world.addNode('new');
    rest(world);
    expect(world.agents.get('new').restarts).toEqual(['second--one']);
  });
});

describe('a Secret that is of no use', () => {
  it.each([
    [undefined, "Secret/node-secrets/login doesn't exist: create it"],
    [
      secretObject('two', { 'nodeconfig.dev/streams': 'application' }),
      'nodeconfig.dev/streams=application,app',
    ],
    [{ ...secretObject(''), data: { other: 'YQ==' } }, 'has no key password: add it, or name one of other'],
    [secretObject(''), 'is empty'],
    [secretObject('x'.repeat(256 * 1024 + 1)), 'larger than the limit of 256 KiB'],
  ])('holds the nodes, and a new node too: %#', (secret, message) => {
    const world = fleet(2);
    setSecret(world, secret);
    world.addNode('new');
    expect(readiness(rest(world))).toMatchObject({
      reason: 'SecretUnavailable',
      message: expect.stringContaining(message),
    });
    expect(values(world)).toEqual(['one', 'one', undefined]);

    setSecret(world, secretObject('one'));
    rest(world);
    expect(restarts(world)).toEqual(Array(3).fill(`${KEY_ID}one`));
  });

  it("counts towards the size of a node's files", () => {
    const world = fleet(1);
    world.secretOf = lookupInFiles([secretObject('x'.repeat(200 * 1024))], () => KEY_ID);
    world.edit('main', {
      config: { files: { ...secretFiles().files, big: { content: 'x'.repeat(900 * 1024) } } },
    });
    expect(readiness(rest(world)).reason).toBe('LimitExceeded');
  });
});

describe('a selector', () => {
  it.each(['', `${POOL}=a`, `example.com.${POOL}!=b,${POOL}`])('may be %j', (nodeLabelSelector) => {
    expect(values(fleet(1, { nodeLabelSelector }))).toEqual(['one']);
  });

  it.each(['pool=a', `${POOL}=a,pool=a`, '!gpu', `x${POOL}!=b`])('may not be %j', (nodeLabelSelector) => {
    const world = fleet(1, { nodeLabelSelector });
    expect(world.plan().targets[0].invalidity.message).toMatch(
      /a node can set its own label .*trust-node-labels=true/,
    );
    expect(values(world)).toEqual([undefined]);
    expect(values(fleet(1, { nodeLabelSelector }, TRUSTING))).toEqual(['one']);
  });

  it('that was trusted gives no further node the secret once the trust is withdrawn', () => {
    const world = fleet(1, { nodeLabelSelector: 'pool=a' }, TRUSTING);
    setSecret(world, secretObject('one'));
    world.addNode('new', { pool: 'a' });
    rest(world);
    expect(values(world)).toEqual(['one', undefined]);
  });

  it("that opens as the secret goes doesn't hand out the stable release", () => {
    const world = fleet(1, { nodeLabelSelector: `${POOL}=a` });
    world.edit('main', { nodeLabelSelector: 'pool=a', config: files('plain'), paused: true });
    world.addNode('new', { pool: 'a' });
    rest(world);
    expect(world.agents.get('new').restarts).not.toContain(`${KEY_ID}one`);
  });

  it("of a stronger target is invalid too, and its nodes don't fall to the secret", () => {
    const world = new World(2, { rollout: {} });
    world.label('n02', { pool: 'b' });
    setSecret(world, secretObject('one'));
    world.edit('main', { config: secretFiles() });
    world.edit('guests', { nodeLabelSelector: 'pool=b', config: files('plain') });
    const plan = rest(world);
    expect(plan.targets[1].invalidity.message).toContain('to leave NodeFileSet/guests');
    expect(readiness(plan).reason).toBe('SecretExposed');
    expect(values(world)).toEqual([undefined, undefined]);

    world.label('n02', { [POOL]: 'b' });
    world.edit('guests', { nodeLabelSelector: `${POOL}=b` });
    rest(world);
    expect(values(world)).toEqual(['one', 'plain']);
  });

  it('of a weaker target is free', () => {
    const world = fleet(1, { nodeLabelSelector: `${POOL}=a`, priority: 1 });
    world.edit('rest', { nodeLabelSelector: 'pool=b', config: files('plain') });
    world.addNode('other', { pool: 'b' });
    rest(world);
    expect(values(world)).toEqual(['one', 'plain']);
  });
});

it.each([
  { operator: 'add', path: '/files/copy', value: { secret: REF } },
  { operator: 'add', path: '/files/app.conf/mode', value: '0644' },
  { operator: 'replace', path: '/files/app.conf/secret/key', value: 'other' },
  { operator: 'replace', path: '/files/app.conf', value: { content: 'plain' } },
  { operator: 'remove', path: '/files/app.conf' },
])('a policy may not $operator $path', (operation) => {
  const world = fleet(1);
  world.setPolicy('meddle', { overriders: { plaintext: [operation] } });
  expect(readiness(rest(world)).message).toMatch(
    /NodeOverridePolicy\/meddle: .*no policy, input or parameter may/,
  );
  expect(restarts(world)).toHaveLength(1);
});

it('a stream that pods have mounted gets no secret', () => {
  const world = fleet(1, { config: files('plain') });
  world.binding = { kind: 'ConfigBinding', namespace: 'shop', name: 'app' };
  world.edit('main', { config: secretFiles() });
  expect(readiness(rest(world)).message).toContain('ConfigBinding/shop/app mounts the stream');
  expect(values(world)).toEqual(['plain']);
});

it('an agent that lacks the feature keeps its files', () => {
  const world = fleet(1, { config: files('plain') });
  world.agents.get('n01').features = ['merge'];
  world.settle();
  world.edit('main', { config: secretFiles() });
  expect(readiness(rest(world)).message).toContain('its agent lacks secret');
});
