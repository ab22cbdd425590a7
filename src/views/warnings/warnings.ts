/** The warnings of `render` and `diff`, which `validate` has too. */
import type { Fleet } from '../../fleet/model/fleet.ts';
import { describeAt, manifestOf } from '../../fleet/model/problems.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { refusedBindings } from '../findings.ts';
import { meaningWarnings } from './meaning.ts';
import { pathClashes } from './path-clashes.ts';

export function deliveryWarnings(fleet: Fleet, streams: readonly StreamPlan[]): string[] {
  const bindings = refusedBindings(fleet).filter(({ object }) => manifestOf(fleet, object));
  const findings = [...pathClashes(streams), ...meaningWarnings(fleet, streams), ...bindings];
  return findings.map(({ object, message }) => describeAt(fleet, object, message));
}
