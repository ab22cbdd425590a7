/** Warnings about limits and orders that won't do what their author expects. */
import { listExamples } from '../../api/limits.ts';
import { append } from '../../api/maps.ts';
import { DISRUPTION_BUDGETS } from '../../api/names.ts';
import { didYouMean } from '../../api/suggest.ts';
import { dependenciesOf } from '../../desired/order-problems.ts';
import type { FleetPlan } from '../../fleet/model/fleet.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { streamRef } from '../../render/fault.ts';
import { covers, disruptionBudgetsIn } from '../../rollout/disruption/budgets.ts';
import { waveOf } from '../../rollout/order/waves.ts';
import type { Finding } from '../findings.ts';

function unknownStreams(field: string, named: readonly string[], { streams }: FleetPlan): string[] {
  const known = streams.map(({ name }) => name);
  return named
    .filter((name) => !known.includes(name))
    .map((name) => `${field}: there is no stream ${JSON.stringify(name)}${didYouMean(name, known)}`);
}

function waveWarnings({ budget, nodes }: StreamPlan): string[] {
  const { waves } = budget ?? {};
  if (!waves || nodes.size === 0) return [];
  const values = new Set([...nodes.values()].flatMap(({ node }) => waveOf(waves, node) ?? []));
  if (values.size === 0)
    return [`spec.rollout.waves.byLabel: no node has the label ${waves.byLabel}, so all are one wave`];
  return waves.order
    .filter((value) => !values.has(value))
    .map(
      (value) =>
        `spec.rollout.waves.order: no node has ${waves.byLabel}=${value}${didYouMean(value, [...values])}`,
    );
}

function unitsOf({ input }: StreamPlan): Set<string> {
  const { onChange = [], mode } = input.configStream?.spec ?? {};
  const units = onChange.flatMap(({ systemd }) =>
    systemd && systemd.action !== 'reload' ? systemd.unit : [],
  );
  return new Set(mode === 'Observe' ? [] : units.map((unit) => unit.replace(/\.service$/, '')));
}

/** Two streams that restart one unit take twice as many nodes out as either budget says. */
function unsharedUnits({ snapshot, streams }: FleetPlan): Finding[] {
  const limits = disruptionBudgetsIn(snapshot).filter(({ maxUnavailable }) => maxUnavailable !== undefined);
  const byUnit = new Map<string, string[]>();
  return streams.flatMap((stream) =>
    [...unitsOf(stream)].flatMap((unit) => {
      const own = limits.filter((limit) => covers(limit, stream.name, snapshot));
      const others = (byUnit.get(unit) ?? []).filter(
        (name) => !own.some((limit) => covers(limit, name, snapshot)),
      );
      append(byUnit, unit, stream.name);
      const message =
        `it restarts ${unit}, as ${listExamples(others)} does, and they share no budget, so each takes its own ` +
        'nodes out at the same time: add a NodeDisruptionBudget with maxUnavailable';
      return others.length > 0 ? { object: streamRef(stream.name), message } : [];
    }),
  );
}

export function disruptionWarnings(plan: FleetPlan): Finding[] {
  const { snapshot, streams } = plan;
  const nodes = [...snapshot.nodes.values()];
  return [
    ...streams.flatMap((stream) =>
      [
        ...unknownStreams('spec.dependsOn', dependenciesOf(snapshot, stream.name), plan),
        ...waveWarnings(stream),
      ].map((message) => ({ object: streamRef(stream.name), message })),
    ),
    ...unsharedUnits(plan),
    ...disruptionBudgetsIn(snapshot).flatMap(({ name, streams: named = [], selects }) =>
      [
        ...unknownStreams(
          'spec.streams',
          named.filter((one) => one !== '*'),
          plan,
        ),
        ...(nodes.length > 0 && !nodes.some(selects) ? ['it selects no node'] : []),
      ].map((message) => ({ object: { kind: DISRUPTION_BUDGETS.kind, name }, message })),
    ),
  ];
}
