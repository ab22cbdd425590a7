/** Finds the paths of a `when` that name nothing. A misspelt one would quietly skip a restart or a drain. */
import type { Bundle } from '../../api/bundle.ts';
import type { Path } from '../../api/field-path.ts';
import { isJsonObject, type Json, type JsonObject } from '../../api/json.ts';
import { didYouMean } from '../../api/suggest.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { fieldFormatOf, fromFiles, untouchedBetween, whenLists } from '../../render/bundle/when.ts';
import { getField } from '../../render/config/field-path.ts';
import { problemsIn } from '../../render/fault.ts';
import { FORMAT_NAMES } from '../../render/formats/formats.ts';
import { filesIn } from '../../render/parse/read.ts';
import { describePath } from '../../schema/problem.ts';
import { ownBundleOf } from '../findings.ts';

/** Templates can give each node a bundle of its own, and those have the same fields. */
function samplesOf({ nodes, targets }: StreamPlan): Bundle[] {
  const samples = new Map<string, Bundle>();
  for (const { winner, rendered } of nodes.values())
    if (rendered?.ok)
      samples.set(
        `${winner?.ref.namespace} ${winner?.ref.name} ${rendered.policies.join()}`,
        rendered.bundle,
      );
  return [...samples.values(), ...targets.flatMap((target) => ownBundleOf(target) ?? [])];
}

/** The keys that stand where the path first finds nothing. */
function suggestionFor(path: Path, configs: readonly Json[]): string {
  const depth = path.findIndex((_, i) =>
    configs.every((config) => getField(config, path.slice(0, i + 1)) === undefined),
  );
  const parents = configs.map((config) => getField(config, path.slice(0, depth))).filter(isJsonObject);
  return depth < 0 || path[depth] === 'data'
    ? ''
    : didYouMean(String(path[depth]), parents.flatMap(Object.keys));
}

export function whenWarnings(stream: StreamPlan): string[] {
  const { typed, configStream } = stream.input;
  const settings = configStream?.spec ?? {};
  const lists = whenLists(settings);
  const samples = lists.length > 0 && stream.problems.length === 0 ? samplesOf(stream) : [];
  if (samples.length === 0) return [];
  // What a first delivery would leave untouched is not set.
  const unset = samples.map((bundle) => untouchedBetween(undefined, bundle));
  const configs = stream.targets
    .map(({ object }) => object.spec?.config)
    .filter((config): config is JsonObject => isJsonObject(config));
  const files = typed ? [] : configs.flatMap(filesIn);
  function warningOn(text: string): string | undefined {
    const path = fromFiles(text, { typed, settings });
    const [, name, field] = path;
    const isUnreadable = ([key, file]: [string, JsonObject]): boolean =>
      key === name && !file.absent && !fieldFormatOf(key, file);
    if (field !== undefined && files.some(isUnreadable))
      return `${describePath(path.slice(0, 2))} has no format, so any change of it counts: set format to ${FORMAT_NAMES}`;
    if (!unset.every((paths) => paths.includes(describePath(path)))) return undefined;
    const written = typed ? path.slice(3) : path;
    return `no target sets ${describePath(written)}${suggestionFor(written, configs)}`;
  }
  return lists.flatMap(([field, paths]) => problemsIn(field, paths, warningOn));
}
