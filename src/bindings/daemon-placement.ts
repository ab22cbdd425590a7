/** Whether a DaemonSet would put a new pod on a node. */
import { getKey } from '../api/json.ts';
import type { FleetNode, Taint } from '../api/node.ts';
import { meets, type Labels, type Requirement } from '../resolve/selector.ts';
import type { Workload } from './workload.ts';

interface Expression {
  key: string;
  operator: Requirement['operator'];
  values?: string[];
}

interface Term {
  matchExpressions?: Expression[];
  matchFields?: Expression[];
}

interface Placement {
  nodeName?: string;
  nodeSelector?: Labels;
  affinity?: {
    nodeAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: { nodeSelectorTerms?: Term[] } };
  };
  tolerations?: (Partial<Taint> & { operator?: string })[];
}

function holds({ key, operator, values = [] }: Expression, labels: Labels): boolean {
  const value = getKey(labels, key);
  if (operator !== 'Gt' && operator !== 'Lt') return meets({ key, operator, values: new Set(values) }, value);
  const [bound = ''] = values;
  return /^-?\d+$/.test(bound) && meets({ key, operator, bound: BigInt(bound) }, value);
}

function fitsTerm({ matchExpressions = [], matchFields = [] }: Term, { facts }: FleetNode): boolean {
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((expression) => holds(expression, facts.labels)) &&
    matchFields.every((expression) => holds(expression, { 'metadata.name': facts.name }))
  );
}

/** Kubernetes' own taints follow a node's conditions: a DaemonSet tolerates them, or they pass. */
function repels(taint: Taint, { tolerations = [] }: Placement): boolean {
  if (taint.effect === 'PreferNoSchedule' || taint.key.startsWith('node.kubernetes.io/')) return false;
  return !tolerations.some(
    ({ key, operator, value = '', effect }) =>
      (!key || key === taint.key) &&
      (!effect || effect === taint.effect) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

export function wouldRunOn(daemonSet: Pick<Workload, 'podSpec'>, node: FleetNode): boolean {
  const placement = (daemonSet.podSpec ?? {}) as Placement;
  const { nodeName, nodeSelector = {}, affinity } = placement;
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return (
    (!nodeName || nodeName === node.facts.name) &&
    Object.entries(nodeSelector).every(([key, value]) => getKey(node.facts.labels, key) === value) &&
    (terms?.some((term) => fitsTerm(term, node)) ?? true) &&
    !node.taints.some((taint) => repels(taint, placement))
  );
}
