import { describe, expect, test } from 'vitest';
import { appliedOf, isForStream, policyProblems, policySelector } from '../../src/render/policies/select.ts';
import { dataOf, faultOf, plaintext, render, typed } from './releases.ts';

const target = {
  apiVersion: 'example.com/v1',
  kind: 'App',
  name: 'base',
  namespace: 'ns',
  labels: { team: 'a' },
};
const policiesFor = (target, policies) =>
  policySelector(policies.filter((policy) => isForStream(policy, 'app')).map(appliedOf))(target);
const BROKEN = { matchExpressions: [{ key: 'team', operator: 'In', values: [] }] };

function selected(specs) {
  const policies = Object.entries(specs).map(([name, spec]) => ({ metadata: { name }, spec }));
  return policiesFor(target, policies).map(({ name }) => name);
}

describe('selecting targets', () => {
  test.each([
    [undefined, true],
    [{ stream: 'app', resourceSelectors: [] }, true],
    [{ stream: 'other' }, false],
    [{ stream: 'other', resourceSelectors: [{ name: 'base' }] }, false],
    [{ resourceSelectors: [{ apiVersion: 'example.com/v1', kind: 'App', namespace: 'ns' }] }, true],
    [
      {
        resourceSelectors: [
          { apiVersion: 'other.com/v1' },
          { kind: 'Other' },
          { namespace: 'x' },
          { name: 'x' },
        ],
      },
      false,
    ],
    [{ resourceSelectors: [{ name: 'x' }, { name: 'base' }] }, true],
    [{ resourceSelectors: [{ labelSelector: { matchLabels: { team: 'b' } } }] }, false],
    [{ resourceSelectors: [{ name: 'base', labelSelector: { matchLabels: { team: 'b' } } }] }, true],
    [{ resourceSelectors: [{ labelSelector: BROKEN }] }, true],
    [{ resourceSelectors: [{ kind: 'Other', labelSelector: BROKEN }] }, false],
  ])('%j selects the target: %s', (spec, selects) => {
    expect(selected({ p: spec })).toEqual(selects ? ['p'] : []);
  });

  test('policies are ordered by priority, then closeness, then name', () => {
    const order = selected({
      urgent: { priority: 1 },
      a: { resourceSelectors: [{ kind: 'App' }, { name: 'base' }] },
      b: { resourceSelectors: [{ labelSelector: { matchLabels: { team: 'a' } } }] },
      e: {},
      d: { stream: 'app' },
      c: { resourceSelectors: [{ kind: 'App' }] },
      low: { priority: -1, resourceSelectors: [{ name: 'base' }] },
    });
    expect(order).toEqual(['low', 'c', 'd', 'e', 'b', 'a', 'urgent']);
  });

  test('a policy that is being deleted selects nothing', () => {
    expect(
      policiesFor(target, [{ metadata: { name: 'p', deletionTimestamp: '2024-01-01T00:00:00Z' } }]),
    ).toEqual([]);
  });
});

describe('selecting nodes', () => {
  const facts = { labels: { pool: 'gpu' }, providerID: 'aws:///i-1', nodeInfo: { architecture: 'arm64' } };
  const field = (key, operator, ...values) => ({
    fieldSelector: { matchExpressions: [{ key, operator, values }] },
  });

  test('refuses a misspelt field of nodeInfo, which NotIn would match on every node', () => {
    const targetNodes = field('status.nodeInfo.architecure', 'NotIn', 'arm64');
    expect(policyProblems({ spec: { targetNodes } })).toEqual([
      expect.stringContaining('did you mean "architecture"?'),
    ]);
  });

  test.each([
    [{ nodeNames: [], exclude: [], labelSelector: {}, fieldSelector: {} }, true],
    [{ nodeNames: ['n1'] }, true],
    [{ nodeNames: ['n2'] }, false],
    [{ nodeNames: ['n1'], exclude: ['n1'] }, false],
    [{ labelSelector: { matchLabels: { pool: 'gpu' } } }, true],
    [{ nodeNames: ['n1'], labelSelector: { matchLabels: { pool: 'cpu' } } }, false],
    [field('metadata.name', 'In', 'n0', 'n1'), true],
    [field('spec.providerID', 'NotIn', 'aws:///i-1'), false],
    [field('status.nodeInfo.architecture', 'In', 'arm64'), true],
    [field('status.nodeInfo.osImage', 'NotIn', 'x'), true],
    [field('status.nodeInfo.constructor', 'Exists'), false],
    [field('status.capacity.nvidia.com/gpu', 'DoesNotExist'), true],
    [field('status.capacity.memory', 'Gt', '17G'), true],
    [field('status.capacity.memory', 'Gt', '16384Mi'), false],
    [field('status.capacity.cpu', 'Lt', '4001m'), true],
    [field('status.capacity.pods', 'Lt', '1'), false],
    [field('status.nodeInfo.architecture', 'Gt', '1'), false],
  ])('%j selects the node: %s', (targetNodes, selects) => {
    const rendered = render(typed({}, { policies: [{ name: 'p', spec: { targetNodes } }] }), facts);
    expect(rendered).toMatchObject({ ok: true, policies: selects ? ['p'] : [] });
  });

  test('a broken selector holds the nodes that the rest of the policy leaves in, and no others', () => {
    const given = typed(
      {},
      { policies: [{ name: 'p', spec: { targetNodes: { exclude: ['n2'], labelSelector: BROKEN } } }] },
    );
    expect(faultOf(render(given))).toContain('NodeOverridePolicy/p PolicyInvalid: targetNodes.labelSelector');
    expect(render(given, { name: 'n2' }).ok).toBe(true);
  });

  test.each([
    [{ resourceSelectors: [{ labelSelector: BROKEN }] }, 'resourceSelectors[0]: '],
    [{ targetNodes: field('spec.taints', 'Exists') }, 'the key must be'],
    [{ targetNodes: field('metadata.name', 'In') }, 'In needs at least one value'],
    [{ targetNodes: field('metadata.name', 'Exists', 'a') }, 'Exists takes no values'],
    [{ targetNodes: field('status.capacity.cpu', 'Gt', '1', '2') }, 'Gt takes exactly one value'],
    [{ targetNodes: field('status.capacity.memory', 'Gt', '64GB') }, '64GB'],
    [{ conflictsWith: ['labelSelector:a in'] }, 'conflictsWith[0]: '],
    [plaintext('p', { operator: 'add', path: '/a' }).spec, 'plaintext[0]: add needs a value'],
    [plaintext('p', { operator: 'remove', path: 'a.b' }).spec, 'is not a JSON Pointer'],
    [plaintext('p', { operator: 'remove', path: '/a~b' }).spec, 'write "~" as ~0'],
    [
      { overriders: { imageOverrider: [{ component: 'Tag', operator: 'replace' }] } },
      'replace needs a value',
    ],
    [
      { overriders: { imageOverrider: [{ component: 'Registry', operator: 'replace', value: 'x' }] } },
      'not a registry',
    ],
    [
      { overriders: { imageOverrider: [{ component: 'Repository', operator: 'remove' }] } },
      'needs a repository',
    ],
    [
      { overriders: { argsOverrider: [{ operator: 'add', value: [], predicate: { path: 'a' } }] } },
      'argsOverrider[0]',
    ],
  ])('%j is wrong whatever the node', (spec, problem) => {
    expect(policyProblems({ spec })).toEqual([expect.stringContaining(problem)]);
  });
});

describe('conflicts', () => {
  const pair = (conflictsWith, targetNodes) =>
    typed(
      {},
      {
        policies: [
          { name: 'a', labels: { tier: 'net' }, spec: { targetNodes } },
          { name: 'b', spec: { conflictsWith } },
        ],
      },
    );

  test.each(['a', '*', 'labelSelector:tier=net'])(
    '%s holds only a node on which both policies meet',
    (entry) => {
      const given = pair([entry], { nodeNames: ['n1'] });
      expect(faultOf(render(given))).toContain(
        'NodeOverridePolicy/b PolicyConflict: conflictsWith[0]: b and a both apply',
      );
      expect(render(given, { name: 'n2' }).ok).toBe(true);
    },
  );

  test.each(['b', 'c', 'labelSelector:tier=disk'])('%s names no other policy of the node', (entry) => {
    expect(render(pair([entry])).ok).toBe(true);
  });
});

test('the later policy wins, and each change has its old value, new value and author', () => {
  const set = (name, value) => plaintext(name, { operator: 'add', path: '/a~1b', value });
  const rendered = render(typed({}, { policies: [set('first', 1), set('same', 1), set('last', 2)] }));
  expect(dataOf(rendered)).toEqual({ 'a/b': 2 });
  expect(rendered.changes).toEqual([
    { path: '/a~1b', by: 'NodeOverridePolicy/first', via: 'plaintext', from: null, to: 1 },
    { path: '/a~1b', by: 'NodeOverridePolicy/last', via: 'plaintext', from: 1, to: 2 },
  ]);
});
