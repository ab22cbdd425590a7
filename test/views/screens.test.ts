import { describe, expect, it } from 'vitest';
import { FEATURES } from '../../src/api/features.ts';
import { identityOf } from '../../src/api/object.ts';
import { encodeRecord } from '../../src/desired/releases/record.ts';
import { encodeRevision } from '../../src/desired/targets/revisions.ts';
import { bundleFinder, planFleet } from '../../src/fleet/model/fleet.ts';
import { Replanner } from '../../src/fleet/model/replanner.ts';
import { recordWritesOf } from '../../src/plan/retention.ts';
import { explanationOf } from '../../src/views/explain.ts';
import { nodeStream } from '../../src/views/screens/node.ts';
import { problemsOf } from '../../src/views/screens/problems.ts';
import { streamRow } from '../../src/views/status.ts';
import { configStream, fileSet, node, policy } from '../cli/objects.ts';
import { seededRandom } from '../support/random.ts';

/** The authored lines of one file, and the paths of the changes that are on none, after these overriders. */
async function authorsOf(name, file, ...overriders) {
  const target = fileSet('app', 'app', {});
  target.spec.config.files = { [name]: file };
  const policies = overriders.map(([operator, path, value], i) => {
    const one = policy(`p${i}`, 'app', { pool: 'x' });
    one.spec.overriders.plaintext = [{ operator, path: `/files/${name}/${path}`, value }];
    return one;
  });
  const fleet = { objects: [node('a', { pool: 'x' }), configStream('app'), target, ...policies], now: 0 };
  const [stream] = planFleet(fleet).streams;
  const { files, elsewhere, held } = await nodeStream(
    stream,
    stream.nodes.get('a'),
    false,
    bundleFinder(fleet),
  );
  expect(held).toBeNull();
  const lines = files[0].text.split('\n');
  return [
    ...files[0].authors.map(({ line, by }) => `${by.split('/')[1]}: ${lines[line].trim()}`),
    ...elsewhere.map(({ by }) => `${by.split('/')[1]} elsewhere`),
  ];
}

describe("the authors of a file's lines", () => {
  const data = { a: { size: 1, z: 1 }, b: { size: 1, z: 2 } };

  it.each([
    ['app.json', '"size": 7,'],
    ['app.yaml', 'size: 7'],
    ['app.toml', 'size = 7'],
    ['app.ini', 'size=7'],
    ['app.conf', 'b.size=7'],
  ])('are found in %s, among keys of the same name', async (name, line) => {
    expect(await authorsOf(name, { data }, ['replace', 'data/b/size', 7])).toEqual([`p0: ${line}`]);
  });

  it('are all named where several wrote one field, and a removal is on no line', async () => {
    const overriders = [
      ['replace', 'data/a/z', 5],
      ['replace', 'data/a/z', 6],
      ['remove', 'data/b'],
    ];
    expect(await authorsOf('app.yaml', { data }, ...overriders)).toEqual([
      'p0: z: 6',
      'p1: z: 6',
      'p2 elsewhere',
    ]);
  });

  it('get only the new parts of a map or a list that they replaced', async () => {
    const overrider = ['replace', 'data/m', { keep: 1, list: ['new', 'old'] }];
    expect(await authorsOf('app.json', { data: { m: { keep: 1, list: ['old'] } } }, overrider)).toEqual([
      'p0: "new",',
    ]);
  });

  it("don't get another's line when a list has moved since", async () => {
    const overriders = [
      ['add', 'data/list/0', 'first'],
      ['remove', 'data/list/0'],
    ];
    expect(await authorsOf('app.json', { data: { list: ['own'] } }, ...overriders)).toEqual([
      'p0 elsewhere',
      'p1 elsewhere',
    ]);
  });

  it('are found in parsed content, after a value of several lines', async () => {
    const content = '# mine\ntext: |\n  one\nsize: 1 # why\nlast: 1\n';
    const overriders = [
      ['replace', 'data/text', 'two\nthree\n'],
      ['replace', 'data/size', 2],
    ];
    expect(await authorsOf('app.yaml', { content, parse: true }, ...overriders)).toEqual([
      expect.stringMatching(/^p0: text: /),
      'p1: size: 2 # why',
    ]);
  });

  it('are found in plain text, and for a template', async () => {
    const file = { content: 'same\nold\n', template: true };
    expect(await authorsOf('motd', file, ['replace', 'content', 'same\nnew\n${{ node.name }}\n'])).toEqual([
      'p0: new',
      'p0: a',
    ]);
  });
});

describe('the problems of a fleet', () => {
  it('offer kcc unfreeze for a cluster, and not for files', () => {
    const freeze = {
      ...configStream('freeze', { streams: ['*'], paused: true }),
      kind: 'NodeDisruptionBudget',
    };
    const fleet = { objects: [node('a'), fileSet('app', 'app', {}), freeze], now: 0 };
    const commandsOf = (one) => problemsOf(one, planFleet(one)).map(({ commands }) => commands);
    expect(commandsOf(fleet)).toEqual([[['unfreeze']]]);
    expect(commandsOf({ ...fleet, files: { manifests: [], warnings: [] } })).toEqual([[]]);
  });

  it('name each cause once, with all its nodes and streams, and errors first', () => {
    const down = { ...node('down'), status: { conditions: [{ type: 'Ready', status: 'False' }] } };
    const nodes = [down, node('a', { pool: 'x' }), node('b', { pool: 'x' })];
    const objects = [
      ...nodes,
      fileSet('one', 'one', {}),
      fileSet('two', 'two', {}),
      policy('bad', 'one', { pool: 'x' }, 'no/such', 1),
    ];
    const fleet = { objects, now: 0 };
    expect(problemsOf(fleet, planFleet(fleet))).toMatchObject([
      {
        level: 'error',
        message: expect.stringContaining('NodeOverridePolicy/bad'),
        streams: ['one'],
        nodes: { names: ['a', 'b'] },
      },
      { level: 'warning', reason: 'Down', streams: ['one', 'two'], nodes: { names: ['down'] } },
    ]);
  });
});

describe('planning one reading after another', () => {
  const [NODES, STREAMS, namespace] = [['a', 'b', 'c', 'd'], ['one', 'two', 'three'], 'kcc-system'];
  const apiVersion = 'nodeconfig.dev/v1alpha1';

  /** Objects as a cluster holds them, with just enough of a controller and of agents to move them on. */
  class Store {
    objects = new Map();
    now = Date.parse('2030-01-01T00:00:00Z');

    constructor() {
      const spec = { maxUnavailable: 2 };
      this.put({ apiVersion, kind: 'NodeDisruptionBudget', metadata: { name: 'all' }, spec });
      this.put(configStream('one', { rollout: { watchFor: '0s' } }));
      this.put(configStream('two', { rollout: { maxUnavailable: 2 }, dependsOn: ['one'] }));
      for (const name of STREAMS) this.edit(name, 0);
      for (const name of NODES) {
        this.put(node(name));
        this.put({ apiVersion, kind: 'NodeConfigState', metadata: { name, generation: 1 } });
        this.report(name, 'Ready');
      }
    }

    get fleet() {
      return { objects: [...this.objects.values()], now: this.now, historyNamespace: namespace };
    }

    put(object) {
      if (JSON.stringify(this.objects.get(identityOf(object))) !== JSON.stringify(object))
        this.objects.set(identityOf(object), object);
    }

    stateOf(name) {
      return this.objects.get(`nodeconfig.dev/NodeConfigState/${name}`);
    }

    edit(name, level) {
      this.put({ ...fileSet(name, name, { level }), metadata: { name, uid: name } });
    }

    deliver(stream) {
      const [plan] = planFleet(this.fleet, stream).streams;
      for (const { record, format } of recordWritesOf(plan).targets)
        this.put(encodeRecord(record, namespace, format));
      for (const revision of plan.targets.flatMap(({ revisions }) => revisions))
        this.put(encodeRevision(revision, namespace));
      for (const [name, { move }] of plan.nodes) {
        if (!move) continue;
        const state = this.stateOf(name);
        const streams = [
          ...(state.spec?.streams ?? []).filter((one) => one.name !== stream),
          move.entry ?? [],
        ].flat();
        this.put({
          ...state,
          metadata: { name, generation: state.metadata.generation + 1 },
          spec: { streams },
        });
      }
    }

    report(name, phase, only) {
      const state = this.stateOf(name);
      const streams = (state.spec?.streams ?? []).map(({ name, bundle, attempt }) => ({
        name,
        bundle,
        attempt,
        phase: name === only ? phase : 'Ready',
      }));
      const status = {
        agent: { features: FEATURES },
        observedGeneration: state.metadata.generation,
        streams,
      };
      this.put({ ...state, status });
    }
  }

  const gistOf = ({ streams }) =>
    streams.map((stream) => [
      streamRow(stream),
      [...stream.nodes.values()].map((plan) => explanationOf(stream, plan, false)),
    ]);

  it.each([1, 2])('says what a fresh plan does, through random history %i', (seed) => {
    const [random, store, replanner] = [seededRandom(seed), new Store(), new Replanner()];
    const deliver = () => store.deliver(random.pick(STREAMS));
    const report = () =>
      store.report(random.pick(NODES), random.chance(0.1) ? 'Failed' : 'Ready', random.pick(STREAMS));
    const ready = () => [{ type: 'Ready', status: random.chance(0.7) ? 'True' : 'False' }];
    const rare = [
      () => store.edit(random.pick(STREAMS), random.int(0, 2)),
      () => (store.now += random.int(1, 200) * 1000),
      () => store.put({ ...node(random.pick(NODES)), status: { conditions: ready() } }),
    ];
    for (let step = 0; step < 150; step++) {
      random.pick(random.chance(0.15) ? rare : [deliver, report])();
      expect(gistOf(replanner.plan(store.fleet)), `step ${step}`).toEqual(gistOf(planFleet(store.fleet)));
    }
  });

  it("plans only the stream of a node's report, and nothing if nothing has changed", () => {
    const [store, replanner] = [new Store(), new Replanner()];
    for (let round = 0; round < 12; round++) {
      for (const stream of STREAMS) store.deliver(stream);
      for (const name of NODES) store.report(name, 'Ready');
    }
    const before = replanner.plan(store.fleet);
    expect(before.streams.map((stream) => streamRow(stream).ready)).toEqual([4, 4, 4]);
    expect(replanner.plan(store.fleet)).toBe(before);
    store.report('a', 'Failed', 'three');
    const replanned = replanner
      .plan(store.fleet)
      .streams.filter((stream) => !before.streams.includes(stream));
    expect(replanned.map(({ name }) => name)).toEqual(['three']);
  });
});
