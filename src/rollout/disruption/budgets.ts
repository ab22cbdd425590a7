/** Reads NodeDisruptionBudgets: which nodes and streams each is for, and what is wrong with it. */
import { compareUtf8 } from '../../api/go-json.ts';
import type { DisruptionBudgetSpec, NodeDisruptionBudget } from '../../api/kinds/node-disruption-budget.ts';
import { byIdentity } from '../../api/maps.ts';
import type { FleetNode } from '../../api/node.ts';
import type { Snapshot } from '../../desired/snapshot.ts';
import { matches, parseSelector } from '../../resolve/selector.ts';
import { budgetIn, namesStream } from '../budget.ts';
import { parseWindow, type Schedule } from './windows.ts';

export interface DisruptionBudget extends DisruptionBudgetSpec {
  name: string;
  /** While there are any, it stops the changes that it might be meant for. */
  problems: string[];
  /** With a selector that doesn't parse, any node might be meant. */
  selects: (node: FleetNode) => boolean;
  schedules: Schedule[];
}

const NO_SPEC: DisruptionBudgetSpec = {};

const parsed = byIdentity((spec: DisruptionBudgetSpec): Omit<DisruptionBudget, 'name'> => {
  const selector = parseSelector(spec.nodeLabelSelector ?? '');
  const windows = (spec.windows ?? []).map(parseWindow);
  return {
    ...spec,
    problems: [
      ...(selector.ok ? [] : [`spec.nodeLabelSelector: ${selector.error}`]),
      ...windows.flatMap((window, i) => (window.ok ? [] : `spec.windows[${i}].${window.error}`)),
    ],
    selects: ({ facts }) => !selector.ok || matches(selector.value, facts.labels),
    schedules: windows.flatMap((window) => (window.ok ? window.value : [])),
  };
});

export function disruptionBudgetOf({ metadata, spec = NO_SPEC }: NodeDisruptionBudget): DisruptionBudget {
  return { ...parsed(spec), name: metadata.name };
}

/** In order of name. */
export function disruptionBudgetsIn({ disruptionBudgets }: Snapshot): DisruptionBudget[] {
  return disruptionBudgets.map(disruptionBudgetOf).sort((a, b) => compareUtf8(a.name, b.name));
}

export function covers(budget: DisruptionBudgetSpec, stream: string, snapshot: Snapshot): boolean {
  return budget.streams ? namesStream(budget, stream) : budgetIn(snapshot, stream) !== undefined;
}

export function describeFreeze({ name, reason }: Pick<DisruptionBudget, 'name' | 'reason'>): string {
  return `the NodeDisruptionBudget ${name} is paused${reason ? `: ${reason}` : ''}`;
}
