/** Turns a node's final config into the files of its bundle. */
import { bundleBytes, DEFAULT_MODE, DEFAULT_SECRET_MODE, type BundleFile } from '../../api/bundle.ts';
import { getKey, type JsonObject } from '../../api/json.ts';
import type { FileSpec } from '../../api/kinds/node-file-set.ts';
import { MAX_BUNDLE_BYTES, TOO_LARGE } from '../../api/limits.ts';
import { ok } from '../../api/result.ts';
import { quoted } from '../../api/wording.ts';
import { describePath, type Path } from '../../schema/problem.ts';
import { authorOf, enlargerOf } from '../config/blame.ts';
import type { Edit } from '../config/draft.ts';
import { held, streamRef, type FaultReason, type Outcome } from '../fault.ts';
import { contentFormatOf, serialise, type Format } from '../formats/formats.ts';
import { sortedEntries } from '../formats/written.ts';
import type { Release } from '../release.ts';
import { chooseFormat, settingsProblem, typedFileName } from './file-settings.ts';
import { claimsOf, mergeOf } from './fragment.ts';
import { checkSecretFiles, secretOf } from './secrets.ts';

interface Source {
  name: string;
  spec: FileSpec;
  /** The fault for a field of `spec`, which names where the user wrote it. */
  refuse: (field: Path, message: string, reason?: FaultReason) => Outcome<never>;
}

function sourcesOf(
  { typed, settings, stream, target }: Release,
  config: JsonObject,
  edits: readonly Edit[],
): Source[] {
  const inConfig = (path: Path, message: string, reason: FaultReason = 'FileInvalid'): Outcome<never> =>
    held(authorOf(path, edits) ?? target, reason, `${describePath(path) || 'spec.config'}: ${message}`);
  if (!typed) {
    return sortedEntries((getKey(config, 'files') ?? {}) as JsonObject).map(([name, spec]) => ({
      name,
      spec: spec as FileSpec,
      refuse: (field, message, reason) => inConfig(['files', name, ...field], message, reason),
    }));
  }
  const refuse: Source['refuse'] = (field, message) =>
    field[0] === 'data'
      ? inConfig(field.slice(1), message)
      : held(streamRef(stream), 'FileInvalid', `${describePath(['file', ...field])}: ${message}`);
  return [{ name: typedFileName(settings), spec: { ...settings?.file, data: config }, refuse }];
}

interface Body {
  content: Buffer;
  /** Absent for bytes, and for text in no format. */
  format?: Format;
}

function bodyOf({ name, spec, refuse }: Source): Outcome<Body> {
  if (spec.binary !== undefined) {
    return spec.template
      ? refuse(['template'], "binary can't be a template")
      : ok({ content: Buffer.from(spec.binary, 'base64') });
  }
  if (spec.data === undefined)
    return ok({ content: Buffer.from(spec.content ?? ''), format: contentFormatOf(name, spec) });
  const format = chooseFormat(name, spec, spec.data);
  if (!format.ok) return refuse(['format'], format.error);
  const text = serialise(spec.data, format.value);
  if (!text.ok) return refuse(['data', ...text.path], text.message);
  return ok({ content: Buffer.from(text.value), format: format.value });
}

function checkFragment({ spec, refuse }: Source, file: BundleFile): Outcome<void> {
  const listed = (['append', 'remove'] as const).find((field) => file.merge?.[field]);
  if (listed && file.merge?.format === 'block')
    return refuse([listed], 'text in no format is merged as one block, which has no keys: set format');
  const claims = claimsOf(file);
  return claims.ok ? ok(undefined) : refuse([spec.data === undefined ? 'content' : 'data'], claims.error);
}

function checkPlacement(
  { spec, refuse }: Source,
  earlier: readonly BundleFile[],
  release: Release,
): Outcome<void> {
  const problem = settingsProblem(spec);
  if (problem) return refuse(problem.path, problem.message);
  const { path } = spec;
  if (path === undefined) return ok(undefined);
  if (!release.settings) {
    const message = `a path waits for its stream's safeguards: create a ConfigStream named ${release.stream}, even an empty one`;
    return refuse(['path'], message, 'StreamMissing');
  }
  const encloses = (outer: string, inner: string): boolean => `${inner}/`.startsWith(`${outer}/`);
  const rival = earlier.find((file) => file.path && (encloses(file.path, path) || encloses(path, file.path)));
  if (!rival) return ok(undefined);
  return refuse(
    ['path'],
    `${quoted(path)} collides with ${quoted(rival.path ?? '')}, the path of ${rival.name}`,
  );
}

function fileOf({ name, spec }: Source, { content, format }: Body, release: Release): BundleFile {
  const { path, owner, inPlace, merge, absent, secret } = spec;
  const { mode = secret && DEFAULT_SECRET_MODE.toString(8) } = spec;
  return {
    name,
    ...(path !== undefined && { path }),
    mode: mode === undefined ? DEFAULT_MODE : parseInt(mode, 8),
    ...(mode === undefined && path !== undefined && { defaultMode: true }),
    ...(owner !== undefined && { owner: owner.split(':').map(Number).join(':') }),
    inPlace: inPlace === true && path !== undefined,
    ...(merge && { merge: mergeOf(spec, format ?? 'block') }),
    ...(absent && { absent }),
    ...(secret && { secret: secretOf(secret, release) }),
    content,
  };
}

/** A NodeFileSet's config has passed its schema by now. */
export function filesOf(release: Release, config: JsonObject, edits: readonly Edit[]): Outcome<BundleFile[]> {
  const untouched = checkSecretFiles(release, config, edits);
  if (!untouched.ok) return untouched;
  const files: BundleFile[] = [];
  for (const source of sourcesOf(release, config, edits)) {
    const placed = checkPlacement(source, files, release);
    const body = placed.ok ? bodyOf(source) : placed;
    if (!body.ok) return body;
    const file = fileOf(source, body.value, release);
    const mergeable = checkFragment(source, file);
    if (!mergeable.ok) return mergeable;
    files.push(file);
  }
  const excess = bundleBytes({ files }) - MAX_BUNDLE_BYTES;
  if (excess <= 0) return ok(files);
  const largest = files.reduce((a, b) => (bundleBytes({ files: [b] }) > bundleBytes({ files: [a] }) ? b : a));
  const message = `the files are ${TOO_LARGE}; the largest is ${largest.name}`;
  return held(enlargerOf(excess, edits) ?? release.target, 'LimitExceeded', message);
}
