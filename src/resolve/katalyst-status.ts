/**
 * Katalyst's config hash covers each field of a target's status that isn't a generic one, as the key `status/FIELD`
 * beside the config's own. A StrategyGroup keeps all that it says there. So a revision holds those keys too, but no
 * file does. Only Katalyst's own kinds work this way: in a user's kind, each write of a status would be a new release.
 */
import { isJsonObject, type Json, type JsonObject } from '../api/json.ts';
import { targetStatus, type TargetObject } from '../api/kinds/target.ts';
import { byIdentity } from '../api/maps.ts';
import { groupOf } from '../api/object.ts';

const PREFIX = 'status/';
const NO_SPEC: JsonObject = {};

export function isKatalystKind({ apiVersion }: TargetObject): boolean {
  return groupOf(apiVersion).endsWith('.katalyst.kubewharf.io');
}

/** The keys that Katalyst would add to the target's config. */
export function statusKeys({ status }: TargetObject): [string, Json][] {
  return Object.entries<Json>(isJsonObject(status) ? status : {})
    .filter(([field]) => !Object.hasOwn(targetStatus.shape, field))
    .map(([field, value]) => [PREFIX + field, value]);
}

/** The spec whose config Katalyst would hash, whatever the kind. */
export const specWithStatus = byIdentity((object: TargetObject): JsonObject => {
  const spec = object.spec ?? NO_SPEC;
  const [config, keys] = [spec.config ?? {}, statusKeys(object)];
  if (keys.length === 0 || !isJsonObject(config)) return spec;
  return { ...spec, config: { ...config, ...Object.fromEntries(keys) } };
});

/** The spec whose config is the target's revision. */
export function hashedSpec(object: TargetObject): JsonObject {
  return isKatalystKind(object) ? specWithStatus(object) : (object.spec ?? NO_SPEC);
}

/** The part of a target's revision that came from `spec.config`. */
export function configIn(revision: JsonObject, object: TargetObject): JsonObject {
  if (!isKatalystKind(object)) return revision;
  return Object.fromEntries(Object.entries(revision).filter(([key]) => !key.startsWith(PREFIX)));
}
