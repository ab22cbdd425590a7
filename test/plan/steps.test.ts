/** No object may keep the controller from its lease or its other streams: long work comes in many short steps. */
import { describe, expect, it } from 'vitest';
import { finish } from '../../src/api/steps.ts';
import { Memo } from '../../src/desired/memo.ts';
import { createRenderer } from '../../src/render/renderer.ts';
import { allowedIn, covers } from '../../src/resolve/winner.ts';
import { NodeIndex } from '../../src/resolve/node-index.ts';
import { placementOf } from '../../src/resolve/target-spec.ts';
import { conflictsAmong } from '../../src/resolve/validity.ts';
import { faultOf, fileSet, node, plaintext, render, rendererOf, textOf, typed } from '../render/releases.ts';
import { seededRandom } from '../support/random.ts';
import { files, World } from './world.ts';

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const stepsOf = (steps) => [...steps].length;
const template = (expressions) =>
  fileSet({ a: { template: true, content: expressions.map((one) => `\${{ ${one} }}`).join('') } });
const placed = (nodeLabelSelector) => placementOf({ nodeLabelSelector }).value;
const claims = (selectors) => selectors.map((text, i) => ({ name: `t${i}`, placement: placed(text) }));

describe('rendering one node can be put aside after each of', () => {
  const add = (i) => ({ operator: 'add', path: `/k${i}`, value: i });
  const paths = times(300, (i) => `k${i}`);
  const items = { type: 'integer', 'x-kubernetes-validations': [{ rule: 'self >= 0' }] };
  it.each([
    ['its template expressions', template(times(300, (i) => `${i}`))],
    ['its policies', typed({}, { policies: times(300, (i) => plaintext(`p${i}`)) })],
    ["a policy's overriders", typed({}, { policies: [plaintext('p', ...times(300, add))] })],
    ["a policy's conflicts", typed({}, { policies: [{ name: 'p', spec: { conflictsWith: paths } }] })],
    [
      "a parameter's fields",
      typed(
        {},
        {
          settings: { parameters: [{ name: 'a', fieldPaths: paths }] },
          policies: [{ name: 'p', spec: { parameterValues: [{ name: 'a', value: 1 }] } }],
        },
      ),
    ],
    [
      "an input's fields",
      typed(
        {},
        {
          settings: { dataInputs: [{ valueFrom: { dataOutputName: 'a' }, toFieldPaths: paths }] },
          inputs: { a: 1 },
        },
      ),
    ],
    [
      "the stream's rules",
      typed({}, { settings: { validations: times(300, (i) => ({ rule: `${i} >= 0` })) } }),
    ],
    [
      "its CRD's rules",
      typed(
        {},
        {
          schema: { type: 'object', properties: { a: { type: 'array', items } } },
          policies: [plaintext('p', { operator: 'add', path: '/a', value: times(300, (i) => i) })],
        },
      ),
    ],
  ])('%s', (_, release) => {
    expect(render(release).fault).toBeUndefined();
    expect(stepsOf(createRenderer(release)(node()))).toBeGreaterThanOrEqual(300);
  });
});

describe("a node's templates", () => {
  const list = `[${times(60, (i) => i)}]`;
  const costly = (i) => `${list}.map(a, ${list}.map(b, a + b).size()).size() + ${i}`;

  it('hold it once they cost too much together, however many more there are', () => {
    expect(render(template([costly(0)])).ok).toBe(true);
    const release = template(times(300, costly));
    expect(faultOf(render(release))).toBe(
      "NodeFileSet/base LimitExceeded: files.a.content: together the node's template expressions cost more than the limit of 1000000: simplify them",
    );
  });

  it('may have 8,000 cheap expressions', () => {
    expect(textOf(render(template(times(8000, (i) => `${i}`))))).toBe(times(8000, (i) => i).join(''));
  });

  it('are evaluated once for nodes that agree in what they read', () => {
    const renderer = createRenderer(template(times(50, (i) => `node.cpu + ${i}`)));
    const first = finish(renderer(node({ name: 'a' })));
    expect(stepsOf(renderer(node({ name: 'b' })))).toBe(0);
    expect(first.ok).toBe(true);
  });

  it('leave its files in memory only if another node shares them', () => {
    const renderer = rendererOf(template(['node.labels.zone']));
    const { bundle } = renderer(node({ name: 'a', labels: { zone: 'x' } }));
    expect(bundle.files).not.toBe(bundle.files);
    expect(bundle.files[0].content.toString()).toBe('x');
    renderer(node({ name: 'b', labels: { zone: 'x' } }));
    expect(bundle.files).toBe(bundle.files);
  });
});

it("refuses a stream's rules that are too long to compile in one step", () => {
  const validations = times(5, () => ({ rule: `'${'a'.repeat(15_000)}' != ''` }));
  expect(faultOf(render(typed({}, { settings: { validations } })))).toContain('limit of 65536 characters');
});

describe('among 2,000 targets', () => {
  const selectors = times(2000, (i) => `os=linux,pool=p${i}`);

  it('a node is tried against only those that name its label', () => {
    const index = new NodeIndex(selectors.map(placed), allowedIn);
    const tried = times(100, (i) => index.forNode(node({ labels: { os: 'linux', pool: `p${i}` } })).length);
    expect(tried.slice(20)).toEqual(times(80, () => 1));
  });

  it('overlaps are found without comparing every pair', () => {
    const all = claims([...selectors, 'pool in (p5,other)']);
    expect([...finish(conflictsAmong(all)).keys()]).toEqual(['t5', 't2000']);
    expect(stepsOf(conflictsAmong(all))).toBeLessThan(2000 * 20);
  });
});

it('compares selectors that no index tells apart in one step for each pair', () => {
  expect(stepsOf(conflictsAmong(claims(times(50, (i) => `n>${2 * i},n<${2 * i + 2}`))))).toBeGreaterThan(
    50 * 49,
  );
});

it('an index leaves out no target that covers a node, and keeps their order', () => {
  const random = seededRandom(1);
  const value = () => random.pick([...'wxyz']);
  const requirement = () => {
    const key = random.pick([...'abc']);
    return random.pick([
      key,
      `!${key}`,
      `${key}=${value()}`,
      `${key}!=${value()}`,
      `${key} in (${value()},${value()})`,
    ]);
  };
  const named = () => placementOf({ ephemeralSelector: { nodeNames: [value()], lastDuration: '1m' } }).value;
  const placements = times(200, () =>
    random.chance(0.1) ? named() : placed(times(random.int(0, 3), requirement).join()),
  );
  const index = new NodeIndex(placements, allowedIn);
  for (let i = 0; i < 200; i++) {
    const labels = Object.fromEntries(
      [...'abc'].filter(() => random.chance(0.7)).map((key) => [key, value()]),
    );
    const facts = node({ name: value(), labels });
    const covering = (some) => some.filter((one) => covers(one, facts)).map((one) => placements.indexOf(one));
    expect(covering(index.forNode(facts))).toEqual(covering(placements));
  }
});

it('a plan gets to its end even if it is put aside after every step', () => {
  const [whole, sliced] = times(2, () => {
    const world = new World(3, { validations: [{ rule: "node.name != 'n02'" }] });
    world.edit('main', { config: files('${{ node.name }}', { template: true }) });
    world.edit('pool', { nodeLabelSelector: 'pool', config: files('v1') });
    world.setPolicy(
      'p',
      plaintext('', { operator: 'add', path: '/files/app.conf/mode', value: '0600' }).spec,
    );
    world.settle();
    world.setPolicy('p', {});
    return world;
  });
  sliced.memo = new Memo();
  const oneStep =
    (asked = 0) =>
    () =>
      ++asked > 1;
  const tries = times(200, () => sliced.memo.within({ isOver: oneStep() }, () => sliced.plan()));
  const movesOf = (plan) => [...plan.nodes.values()].map(({ move, phase }) => [move, phase]);
  expect(tries.findIndex(Boolean)).toBeGreaterThan(20);
  expect(movesOf(tries.find(Boolean))).toEqual(movesOf(whole.plan()));
});
