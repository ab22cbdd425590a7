/** Which policies select a target, in which order, and what can be wrong with one before any node is involved. */
import { compareUtf8 } from '../../api/go-json.ts';
import type { NodeOverridePolicy, PolicySpec } from '../../api/kinds/node-override-policy.ts';
import { byIdentity } from '../../api/maps.ts';
import type { KubeObject } from '../../api/object.ts';
import { fromLabelSelector, matches } from '../../resolve/selector.ts';
import { errorOf, problemsIn } from '../fault.ts';
import { parseConflict } from './conflicts.ts';
import { overrideImage } from './image.ts';
import { parsePointer } from '../config/pointer.ts';
import type { AppliedPolicy } from '../release.ts';
import { targetNodesOf } from './target-nodes.ts';

export interface PolicyTarget extends KubeObject {
  stream: string;
}

type ResourceSelector = NonNullable<PolicySpec['resourceSelectors']>[number];

/** How closely a policy selects a target. The closer applies later, and so wins. */
const [UNSELECTED, BROADLY, BY_LABELS, BY_NAME] = [0, 1, 2, 3];

function closenessOf(selector: ResourceSelector, { apiVersion, kind, metadata }: PolicyTarget): number {
  const differs = (wanted?: string, actual?: string): boolean => Boolean(wanted) && wanted !== actual;
  if (differs(selector.apiVersion, apiVersion) || differs(selector.kind, kind)) return UNSELECTED;
  if (differs(selector.namespace, metadata.namespace)) return UNSELECTED;
  if (selector.name) return selector.name === metadata.name ? BY_NAME : UNSELECTED;
  const { matchLabels = {}, matchExpressions = [] } = selector.labelSelector ?? {};
  if (Object.keys(matchLabels).length + matchExpressions.length === 0) return BROADLY;
  const labels = fromLabelSelector({ matchLabels, matchExpressions });
  // Dropping a broken policy would undo its changes on the nodes. Selected, it holds them instead.
  return !labels.ok || matches(labels.value, metadata.labels ?? {}) ? BY_LABELS : UNSELECTED;
}

function closeness({ stream, resourceSelectors = [] }: PolicySpec, target: PolicyTarget): number {
  if (stream && stream !== target.stream) return UNSELECTED;
  if (resourceSelectors.length === 0) return BROADLY;
  return resourceSelectors.reduce(
    (best, selector) => Math.max(best, closenessOf(selector, target)),
    UNSELECTED,
  );
}

/** The policies that select the target, in the order in which they apply. */
export function policiesFor(target: PolicyTarget, policies: readonly NodeOverridePolicy[]): AppliedPolicy[] {
  return policies
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ metadata: { name, labels = {} }, spec = {} }) => ({
      name,
      labels,
      spec,
      rank: closeness(spec, target),
    }))
    .filter(({ rank }) => rank !== UNSELECTED)
    .sort(
      (a, b) =>
        (a.spec.priority ?? 0) - (b.spec.priority ?? 0) || a.rank - b.rank || compareUtf8(a.name, b.name),
    )
    .map(({ name, labels, spec }) =>
      Object.keys(labels).length > 0 ? { name, labels, spec } : { name, spec },
    );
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
      const trial = operator === 'replace' ? overrideImage('image', overrider) : undefined;
      return predicateProblem(overrider) ?? errorOf(trial);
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

const NO_SPEC: PolicySpec = {};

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
