/** Which nodes a policy is for. */
import { getKey } from '../../api/json.ts';
import type { PolicySpec } from '../../api/kinds/node-override-policy.ts';
import { byIdentity } from '../../api/maps.ts';
import type { NodeFacts } from '../../api/node.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { didYouMean } from '../../api/suggest.ts';
import { compareQuantities, parseQuantity } from '../../api/values/quantity.ts';
import { quoted } from '../../api/wording.ts';
import { allowedBy, NODE_NAME, NodeIndex, type Allowed } from '../../resolve/node-index.ts';
import { fromLabelSelector, matches } from '../../resolve/selector.ts';
import type { AppliedPolicy } from '../release.ts';

type TargetNodes = NonNullable<PolicySpec['targetNodes']>;
type FieldRequirement = NonNullable<NonNullable<TargetNodes['fieldSelector']>['matchExpressions']>[number];
type NodeTest = (node: NodeFacts) => boolean;
type ValueTest = (value: string | undefined) => boolean;

function fieldReader(key: string): ((node: NodeFacts) => string | undefined) | undefined {
  if (key === 'metadata.name') return (node) => node.name;
  if (key === 'spec.providerID') return (node) => node.providerID;
  const [, group, name] = /^status\.(nodeInfo|capacity)\.(.+)$/.exec(key) ?? [];
  if (name === undefined) return undefined;
  return (node) => getKey(group === 'capacity' ? node.capacity : node.nodeInfo, name);
}

/**
 * A misspelt key would match every node under `NotIn`. Kubernetes may add keys to these, so an unknown key is refused
 * only if it looks like a typo of one.
 */
const NODE_INFO_KEYS = (
  'architecture bootID containerRuntimeVersion kernelVersion kubeProxyVersion kubeletVersion machineID ' +
  'operatingSystem osImage systemUUID'
).split(' ');

function typoIn(key: string): string {
  const name = /^status\.nodeInfo\.(.+)$/.exec(key)?.[1];
  return name === undefined || NODE_INFO_KEYS.includes(name) ? '' : didYouMean(name, NODE_INFO_KEYS);
}

function quantityTest(bound: string, order: number): Result<ValueTest> {
  const limit = parseQuantity(bound);
  if (!limit.ok) return limit;
  return ok((value) => {
    const quantity = value === undefined ? undefined : parseQuantity(value);
    return quantity?.ok === true && compareQuantities(quantity.value, limit.value) === order;
  });
}

function valueTest({ operator, values = [] }: FieldRequirement): Result<ValueTest> {
  switch (operator) {
    case 'In':
    case 'NotIn': {
      if (values.length === 0) return fail(`${operator} needs at least one value`);
      const listed = new Set<string | undefined>(values);
      return ok((value) => listed.has(value) === (operator === 'In'));
    }
    case 'Exists':
    case 'DoesNotExist':
      if (values.length > 0) return fail(`${operator} takes no values`);
      return ok((value) => (value !== undefined) === (operator === 'Exists'));
    case 'Gt':
    case 'Lt':
      if (values.length !== 1) return fail(`${operator} takes exactly one value`);
      return quantityTest(values[0] ?? '', operator === 'Gt' ? 1 : -1);
  }
}

function fieldTest(requirement: FieldRequirement): Result<NodeTest> {
  const read = fieldReader(requirement.key);
  const keys = 'metadata.name, spec.providerID, status.nodeInfo.* or status.capacity.*';
  if (!read) return fail(`the key must be ${keys}, not ${quoted(requirement.key)}`);
  const typo = typoIn(requirement.key);
  if (typo) return fail(`a Node has no ${requirement.key}${typo}`);
  const test = valueTest(requirement);
  return test.ok ? ok((node) => test.value(read(node))) : test;
}

interface CompiledTargetNodes {
  /** A part that is broken rules no node out, so this covers every node that the policy might be meant for. */
  selects: NodeTest;
  allowed: Allowed[];
  problems: string[];
}

const ALL_NODES: TargetNodes = {};

const compile = byIdentity((targetNodes: TargetNodes): CompiledTargetNodes => {
  const { nodeNames, exclude, labelSelector, fieldSelector } = targetNodes;
  const [named, excluded] = [new Set(nodeNames), new Set(exclude)];
  const tests: NodeTest[] = [];
  const problems: string[] = [];
  if (named.size > 0) tests.push((node) => named.has(node.name));
  if (excluded.size > 0) tests.push((node) => !excluded.has(node.name));
  const selector = fromLabelSelector(labelSelector ?? {});
  if (selector.ok) tests.push((node) => matches(selector.value, node.labels));
  else problems.push(`targetNodes.labelSelector: ${selector.error}`);
  for (const [i, requirement] of (fieldSelector?.matchExpressions ?? []).entries()) {
    const test = fieldTest(requirement);
    if (test.ok) tests.push(test.value);
    else problems.push(`targetNodes.fieldSelector.matchExpressions[${i}]: ${test.error}`);
  }
  const allowed = selector.ok ? allowedBy(selector.value) : [];
  if (named.size > 0) allowed.push({ key: NODE_NAME, values: named });
  return { selects: (node) => tests.every((test) => test(node)), allowed, problems };
});

export function targetNodesOf({ targetNodes = ALL_NODES }: PolicySpec): CompiledTargetNodes {
  return compile(targetNodes);
}

const indexOf = byIdentity(
  (policies: readonly AppliedPolicy[]) => new NodeIndex(policies, ({ spec }) => targetNodesOf(spec).allowed),
);

export function policiesOn(node: NodeFacts, policies: readonly AppliedPolicy[]): AppliedPolicy[] {
  return indexOf(policies)
    .forNode(node)
    .filter(({ spec }) => targetNodesOf(spec).selects(node));
}
