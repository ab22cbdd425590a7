/** Gives a changed config the defaults and checks that the API server would, had it seen it. */
import type { StructuralSchema } from '../../api/crd.ts';
import { getKey, isJsonObject, type Json, type JsonObject } from '../../api/json.ts';
import { MAX_BUNDLE_FILES } from '../../api/limits.ts';
import { ok } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { checkValue, fitValue } from '../../schema/check/check.ts';
import { applyDefaults } from '../../schema/check/stored.ts';
import { fileSetConfigSchema } from '../../schema/config-schema.ts';
import { describePath, type Path } from '../../schema/problem.ts';
import { held, type Outcome } from '../fault.ts';
import type { Release } from '../release.ts';
import { editorOf } from './blame.ts';
import { editOf, type Edit } from './draft.ts';

export function schemaOf({ typed, schema }: Pick<Release, 'typed' | 'schema'>): StructuralSchema | undefined {
  return typed ? schema : fileSetConfigSchema();
}

/** Where defaults filled a field in, or a null was dropped. */
function* differences(
  from: Json | undefined,
  to: Json | undefined,
  path: Path,
): Generator<[Path, Json?, Json?]> {
  if (from === to) return;
  if (Array.isArray(from) && Array.isArray(to)) {
    for (const [i, item] of to.entries()) yield* differences(from[i], item, [...path, i]);
  } else if (isJsonObject(from) && isJsonObject(to)) {
    for (const key of Object.keys({ ...from, ...to }).sort()) {
      yield* differences(getKey(from, key), getKey(to, key), [...path, key]);
    }
  } else if (to !== undefined) yield [path, from, to];
}

/** The config as the API server would store it. `checkConfig` has found nothing wrong with it. */
export function withDefaults(release: Release, config: JsonObject): JsonObject {
  const schema = schemaOf(release);
  if (!schema) return config;
  return (
    isUntouched(release, config) ? applyDefaults(config, schema) : fitValue(config, schema).value
  ) as JsonObject;
}

export function defaultEdits(release: Release, config: JsonObject): Edit[] {
  return [...differences(config, withDefaults(release, config), [])].map(([path, from, to]) =>
    editOf({ by: release.target, via: 'default' }, path, from, to),
  );
}

/** The API server has accepted an untouched config. If its CRD grew stricter since, that holds no node. */
function isUntouched(release: Release, config: JsonObject): boolean {
  return release.typed && config === release.config;
}

export function* checkConfig(
  release: Release,
  config: JsonObject,
  edits: readonly Edit[],
): Steps<Outcome<void>> {
  const { typed, target } = release;
  const schema = schemaOf(release);
  if (!schema || isUntouched(release, config)) return ok(undefined);
  const files = typed ? undefined : getKey(config, 'files');
  if (isJsonObject(files) && Object.keys(files).length > MAX_BUNDLE_FILES) {
    const message = `files: ${Object.keys(files).length} files are more than the limit of ${MAX_BUNDLE_FILES}`;
    return held(editorOf(['files'], edits) ?? target, 'LimitExceeded', message);
  }
  const { problems } = yield* checkValue(config, schema);
  const [first] = problems;
  if (!first) return ok(undefined);
  const messages = problems
    .slice(0, 5)
    .map(({ path, message }) => `${describePath(path) || 'spec.config'}: ${message}`);
  return held(editorOf(first.path, edits) ?? target, 'ConfigInvalid', messages.join('; '));
}
