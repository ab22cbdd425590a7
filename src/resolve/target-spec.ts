/** Reads one target's spec, and finds what is wrong with it whatever the other targets say. */
import { parseDuration } from '../api/duration.ts';
import { configHash } from '../api/go-json.ts';
import { isJsonObject, nestsDeeperThan, type JsonObject } from '../api/json.ts';
import { targetSpec, type TargetSpec } from '../api/kinds/target.ts';
import { MAX_NESTING, TOO_DEEP } from '../api/limits.ts';
import { byIdentity } from '../api/maps.ts';
import { quoted } from '../api/wording.ts';
import { isCountOrPercent } from './count.ts';
import { parseSelector, type Selector } from './selector.ts';

/** Why a target is invalid: the reason and message of its `Valid` condition. */
export interface Invalidity {
  reason: 'ValidateFailed' | 'HashFailed' | 'MatchMoreOrLessThanOneKCC' | 'CalculateCanaryCutoffFailed';
  message: string;
}

/** Which nodes a target is for. */
export type Placement =
  | { kind: 'named'; nodeNames: ReadonlySet<string>; lastsMs: number }
  | { kind: 'selector'; selector: Selector; text: string; priority: number }
  | { kind: 'global' };

export interface ReadSpec {
  /** The generic fields, without `config`. */
  generic: TargetSpec;
  placement: Placement;
  config: JsonObject;
  configHash: string;
}

export type Checked<T> = { ok: true; value: T } | { ok: false; invalidity: Invalidity };

function invalid(message: string, reason: Invalidity['reason'] = 'ValidateFailed'): Checked<never> {
  return { ok: false, invalidity: { reason, message } };
}

function namedPlacement(nodeNames: string[], lastDuration: string): Checked<Placement> {
  if (nodeNames.length === 0) {
    return invalid('spec.ephemeralSelector has lastDuration but no nodeNames: name the nodes, or remove it');
  }
  if (lastDuration === '') {
    return invalid('spec.ephemeralSelector has nodeNames but no lastDuration: add one, such as 30m');
  }
  const lasts = parseDuration(lastDuration);
  if (!lasts.ok) return invalid(`spec.ephemeralSelector.lastDuration: ${lasts.error}`);
  if (lasts.value < 0) return invalid('spec.ephemeralSelector.lastDuration is negative: use one such as 30m');
  return { ok: true, value: { kind: 'named', nodeNames: new Set(nodeNames), lastsMs: lasts.value } };
}

export const placementOf = byIdentity((spec: TargetSpec): Checked<Placement> => {
  const { nodeLabelSelector: text = '', priority = 0 } = spec;
  const { nodeNames = [], lastDuration = '' } = spec.ephemeralSelector ?? {};
  if (text !== '' && nodeNames.length > 0) {
    return invalid('spec has both nodeLabelSelector and ephemeralSelector.nodeNames: remove one of them');
  }
  if (nodeNames.length > 0 || lastDuration !== '') return namedPlacement(nodeNames, lastDuration);
  if (text === '') return { ok: true, value: { kind: 'global' } };
  const selector = parseSelector(text);
  if (!selector.ok) return invalid(`spec.nodeLabelSelector ${quoted(text)} doesn't parse: ${selector.error}`);
  return { ok: true, value: { kind: 'selector', selector: selector.value, text, priority } };
});

/** A typed target's CRD may allow null where Go would read nothing. */
function withoutNulls(value: unknown, depth: number): unknown {
  if (!isJsonObject(value) || depth === 0) return value;
  const present = Object.entries(value).filter(([, member]) => member !== null);
  return Object.fromEntries(present.map(([key, member]) => [key, withoutNulls(member, depth - 1)]));
}

export const readSpec = byIdentity((spec: JsonObject): Checked<ReadSpec> => {
  const { config: given, ...rest } = spec;
  const generic = targetSpec.safeParse(withoutNulls(rest, 3));
  if (!generic.success) {
    return invalid(
      generic.error.issues.map(({ path, message }) => `spec.${path.join('.')}: ${message}`).join('; '),
    );
  }
  const placement = placementOf(generic.data);
  if (!placement.ok) return placement;
  const canary = generic.data.updateStrategy?.rollingUpdate?.canary;
  if (canary !== undefined && !isCountOrPercent(canary)) {
    const message = `spec.updateStrategy.rollingUpdate.canary is ${quoted(String(canary))}: use a count or a percentage`;
    return invalid(message, 'CalculateCanaryCutoffFailed');
  }
  const config = given ?? {};
  if (!isJsonObject(config)) return invalid('spec.config must be an object', 'HashFailed');
  if (nestsDeeperThan(config, MAX_NESTING)) return invalid(`spec.config ${TOO_DEEP}`, 'HashFailed');
  const value = { generic: generic.data, placement: placement.value, config, configHash: configHash(config) };
  return { ok: true, value };
});

/** When a target stops serving: never, unless it is ephemeral. */
export function expiryOf(placement: Placement, createdAt: number): number {
  return placement.kind === 'named' ? createdAt + placement.lastsMs : Infinity;
}
