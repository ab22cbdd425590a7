/** The bounds that `--allow-action` sets. */
import type { Action, Handling, Health } from '../../api/kinds/handling.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import type { Failure } from '../failure.ts';

export const ACTION_KINDS = ['signal', 'systemd', 'http', 'exec'] as const;
export type ActionKind = (typeof ACTION_KINDS)[number];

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

function grantFor(step: Action & Health): ActionGrant {
  if (step.exec) return { kind: 'exec', only: step.exec.command[0] };
  if (step.systemd) return { kind: 'systemd', only: step.systemd.unit };
  return { kind: step.signal ? 'signal' : 'http' };
}

function covers(grant: ActionGrant, need: ActionGrant): boolean {
  if (grant.kind !== need.kind) return false;
  if (grant.only === undefined || grant.only === need.only) return true;
  return (
    grant.kind === 'systemd' &&
    (`${grant.only}.service` === need.only || grant.only === `${need.only}.service`)
  );
}

/** Names the flags that the agent lacks for this handling. */
export function refuseHandling(
  { check, onChange = [], onRemove = [], health }: Handling,
  grants: readonly ActionGrant[],
): Failure | undefined {
  const steps = [...(check ? [{ exec: check }] : []), ...onChange, ...onRemove, ...(health ? [health] : [])];
  const flags = steps
    .map(grantFor)
    .filter((need) => !grants.some((grant) => covers(grant, need)))
    .map(({ kind, only }) => `--allow-action ${kind}${only === undefined ? '' : `=${only}`}`);
  if (flags.length === 0) return undefined;
  return { reason: 'NotAllowed', message: `the agent needs ${[...new Set(flags)].join(' ')}` };
}
