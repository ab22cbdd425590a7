/** Which policies select a target, in which order, and what can be wrong with one before any node is involved. */
import { compareUtf8, digest, digestOf } from '../../api/go-json.ts';
import type { LabelSelector } from '../../api/kinds/fields.ts';
import type { NodeOverridePolicy, PolicySpec } from '../../api/kinds/node-override-policy.ts';
import { byIdentity, WeakMemo } from '../../api/maps.ts';
import type { ObjectRef } from '../../api/object.ts';
import { fromLabelSelector, matches } from '../../resolve/selector.ts';
import { parsePointer } from '../config/pointer.ts';
import { errorOf, problemsIn } from '../fault.ts';
import type { AppliedPolicy, Selection } from '../release.ts';
import { parseConflict } from './conflicts.ts';
import { overrideImage } from './image.ts';
import { targetNodesOf } from './target-nodes.ts';

export type PolicyTarget = ObjectRef & Selection;

type ResourceSelector = NonNullable<PolicySpec['resourceSelectors']>[number];

/** How closely a policy selects a target. The closer applies later, and so wins. */
const [UNSELECTED, BROADLY, BY_LABELS, BY_NAME] = [0, 1, 2, 3];

const NO_SPEC: PolicySpec = {};
const EVERYTHING = {};
const selectorOf = byIdentity((selector: LabelSelector) => fromLabelSelector(selector));

function closenessOf(selector: ResourceSelector, target: PolicyTarget): number {
  const differs = (field: 'apiVersion' | 'kind' | 'namespace'): boolean =>
    Boolean(selector[field]) && selector[field] !== target[field];
  if (differs('apiVersion') || differs('kind') || differs('namespace')) return UNSELECTED;
  if (selector.name) return selector.name === target.name ? BY_NAME : UNSELECTED;
  const labels = selectorOf(selector.labelSelector ?? EVERYTHING);
  if (labels.ok && labels.value.length === 0) return BROADLY;
  // Dropping a broken policy would undo its changes on the nodes. Selected, it holds them instead.
  return !labels.ok || matches(labels.value, target.labels) ? BY_LABELS : UNSELECTED;
}

function closeness({ spec: { resourceSelectors = [] } }: AppliedPolicy, target: PolicyTarget): number {
  if (resourceSelectors.length === 0) return BROADLY;
  return resourceSelectors.reduce((best, one) => Math.max(best, closenessOf(one, target)), UNSELECTED);
}

export function isForStream({ metadata, spec }: NodeOverridePolicy, stream: string): boolean {
  return !metadata.deletionTimestamp && (spec?.stream || stream) === stream;
}

export function appliedOf({
  metadata: { name, labels = {} },
  spec = NO_SPEC,
}: NodeOverridePolicy): AppliedPolicy {
  return Object.keys(labels).length > 0 ? { name, labels, spec } : { name, spec };
}

/** Equal for equal policies. */
export const keyOfPolicy = byIdentity(({ name, labels, spec }: AppliedPolicy) =>
  digest([name, labels, digestOf(spec)], 16),
);

/** Gives the policies that select a target, in the order in which they apply. */
export type PolicySelector = (target: PolicyTarget) => AppliedPolicy[];

/** `policies` are those of one stream. Targets that the same policies select share one list. */
export function policySelector(policies: readonly AppliedPolicy[]): PolicySelector {
  const choosy = policies.filter(({ spec }) => spec.resourceSelectors?.length);
  const lists = new WeakMemo<AppliedPolicy[]>();
  const listFor = (target: PolicyTarget): AppliedPolicy[] =>
    policies
      .map((policy) => ({ policy, priority: policy.spec.priority ?? 0, rank: closeness(policy, target) }))
      .filter(({ rank }) => rank !== UNSELECTED)
      .sort((a, b) => a.priority - b.priority || a.rank - b.rank || compareUtf8(a.policy.name, b.policy.name))
      .map(({ policy }) => policy);
  return (target) => {
    const key = choosy.map((policy) => closeness(policy, target)).join('');
    return lists.get(key) ?? lists.set(key, listFor(target));
  };
}

function predicateProblem({ predicate }: { predicate?: { path: string } }): string | undefined {
  return errorOf(predicate && parsePointer(predicate.path));
}

function overriderProblems({ overriders = {} }: PolicySpec): string[] {
  return [
    ...problemsIn('overriders.imageOverrider', overriders.imageOverrider, (overrider) => {
      const { operator, component, value } = overrider;
      if (operator !== 'remove' && !value) return `${operator} needs a value`;
      if (operator === 'remove' && component === 'Repository')
        return 'an image needs a repository: replace it';
      // What replaces a part is right or wrong whatever the image.
      const sample = operator === 'replace' ? overrideImage('image', overrider) : undefined;
      return predicateProblem(overrider) ?? errorOf(sample);
    }),
    ...problemsIn('overriders.commandOverrider', overriders.commandOverrider, predicateProblem),
    ...problemsIn('overriders.argsOverrider', overriders.argsOverrider, predicateProblem),
    ...problemsIn('overriders.plaintext', overriders.plaintext, ({ operator, path, value }) =>
      operator !== 'remove' && value === undefined
        ? `${operator} needs a value`
        : errorOf(parsePointer(path)),
    ),
  ];
}

const problemsOf = byIdentity((spec: PolicySpec): readonly string[] => [
  ...problemsIn('resourceSelectors', spec.resourceSelectors, ({ name, labelSelector }) =>
    name ? undefined : errorOf(labelSelector && fromLabelSelector(labelSelector)),
  ),
  ...targetNodesOf(spec).problems,
  ...problemsIn('conflictsWith', spec.conflictsWith, (entry) => errorOf(parseConflict(entry))),
  ...overriderProblems(spec),
]);

/** What is wrong with a policy, whatever the node. A policy with a problem holds the nodes that it may be for. */
export function policyProblems({ spec = NO_SPEC }: { spec?: PolicySpec }): readonly string[] {
  return problemsOf(spec);
}
