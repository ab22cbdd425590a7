/** Checks a node's files against the schemas that its stream gives them. */
import { getKey, type JsonObject } from '../../api/json.ts';
import type { FileSpec } from '../../api/kinds/node-file-set.ts';
import { ok } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { checkValue } from '../../schema/check/check.ts';
import { fileSchemaOf } from '../../schema/file-schema.ts';
import { beneath, describePath, describeProblem, type Path } from '../../schema/problem.ts';
import { typedFileName } from '../bundle/file-settings.ts';
import { held, streamRef, type Outcome } from '../fault.ts';
import { whyUnparsed } from '../parse/read.ts';
import type { Release, StreamSettings } from '../release.ts';
import { editorOf } from './blame.ts';
import type { Edit } from './draft.ts';

export function schemaProblems({ schemas = {} }: StreamSettings): string[] {
  return Object.entries(schemas).flatMap(([name, given]) =>
    beneath(['schemas', name], fileSchemaOf(given).problems.slice(0, 5)).map(describeProblem),
  );
}

/** The file of this name, and where its fields are in the config. */
function fileNamed(
  name: string,
  { typed, settings }: Release,
  config: JsonObject,
): [FileSpec | undefined, Path] {
  if (!typed)
    return [getKey(config.files as Record<string, FileSpec> | undefined, name), ['files', name, 'data']];
  return [name === typedFileName(settings) ? { ...settings?.file, data: config } : undefined, []];
}

/** In `config`, parsed files have their fields as `data`. */
export function* checkFileSchemas(
  release: Release,
  config: JsonObject,
  edits: readonly Edit[],
): Steps<Outcome<void>> {
  const { settings = {}, stream, target } = release;
  const [invalid] = schemaProblems(settings);
  if (invalid !== undefined) return held(streamRef(stream), 'ConfigInvalid', invalid);
  for (const [name, given] of Object.entries(settings.schemas ?? {})) {
    const [file, path] = fileNamed(name, release, config);
    if (!file || file.absent || file.secret) continue;
    if (file.data === undefined) {
      const why = whyUnparsed(config, path) ?? `${describePath(['files', name])} is binary: write it as text`;
      return held(target, 'ConfigInvalid', `${why}, so that the stream's schema can check it`);
    }
    const { problems } = yield* checkValue(file.data, fileSchemaOf(given).schema);
    // The node's own file may have what a fragment lacks.
    const found = beneath(path, problems).filter(({ message }) => !(file.merge && message === 'is required'));
    const [first] = found;
    if (first)
      return held(
        editorOf(first.path, edits) ?? target,
        'ConfigInvalid',
        found.slice(0, 5).map(describeProblem).join('; '),
      );
  }
  return ok(undefined);
}
