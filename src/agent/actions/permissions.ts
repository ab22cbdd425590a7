/** The bounds that `--allow-action` sets. */
import type { Handling } from '../../api/kinds/handling.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import type { Failure } from '../failure.ts';
import { ACTION_KINDS, actionStep, probeStep, type ActionKind } from './kinds.ts';

export interface ActionGrant {
  kind: ActionKind;
  /** The one unit or program that is allowed. */
  only?: string;
}

export function parseActionGrant(text: string): Result<ActionGrant> {
  const [name, ...rest] = text.split('=');
  const kind = ACTION_KINDS.find((known) => known === name);
  if (kind === undefined) return fail(`use one of ${ACTION_KINDS.join(', ')}, systemd=UNIT or exec=PROGRAM`);
  if (rest.length === 0) return ok({ kind });
  if (kind !== 'systemd' && kind !== 'exec')
    return fail(`only systemd and exec can be narrowed: use ${kind} alone`);
  const only = rest.join('=');
  return only ? ok({ kind, only }) : fail(`name the ${kind === 'exec' ? 'program' : 'unit'} after "="`);
}

/** Names the flags that the agent lacks for this handling. */
export function refuseHandling(handling: Handling, grants: readonly ActionGrant[]): Failure | undefined {
  const { check, onChange = [], onRemove = [], health } = handling;
  const actions = [...(check ? [{ exec: check }] : []), ...onChange, ...onRemove];
  const flags = new Set<string>();
  for (const { needs } of [...actions.map(actionStep), ...(health ? [probeStep(health)] : [])]) {
    const { kind, names } = needs;
    if (grants.some((grant) => grant.kind === kind && (!grant.only || names?.includes(grant.only)))) continue;
    flags.add(`--allow-action ${kind}${names ? `=${names[0]}` : ''}`);
  }
  return flags.size > 0
    ? { reason: 'NotAllowed', message: `the agent needs ${[...flags].join(' ')}` }
    : undefined;
}
