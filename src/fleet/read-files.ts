/** A fleet from the files that `-f` names. */
import { relative, sep } from 'node:path';
import { describeRef, refOf, type ObjectRef } from '../api/object.ts';
import { listExamples } from '../api/limits.ts';
import { byIdentity } from '../api/maps.ts';
import { loadManifests, type Loaded } from '../manifests/load.ts';
import { describeFileProblem, type Problem } from '../manifests/manifest.ts';
import { readManifests, STDIN, type Reading } from '../manifests/read.ts';
import { parseFieldPath } from '../render/field-path.ts';
import type { Path } from '../schema/problem.ts';
import { complain } from '../cli/text/output.ts';
import type { Fleet } from './model/fleet.ts';

const MAX_PRINTED_PROBLEMS = 50;

export function fleetOf(files: Loaded): Fleet {
  return { objects: files.objects, now: Date.now(), files };
}

export function isBeneath(file: string, path: string): boolean {
  return relative(path, file).split(sep)[0] !== '..';
}

/** No input is what a wrong path or a failed command before a pipe gives, so it must not pass for a valid fleet. */
export function requireObjects(
  { files, problems }: Pick<Loaded, 'files' | 'problems'>,
  paths: string[],
): void {
  if (problems.length > 0) return;
  if (files.length === 0)
    throw new Error(`${paths.join(', ')} holds no .yaml, .yml or .json file: check the path`);
  const empty = files.filter(({ objects }) => objects === 0).map(({ file }) => file);
  const noObject = (names: string[]): string => `no object in ${listExamples(names)}: check what writes it`;
  if (empty.length === files.length) throw new Error(noObject(empty));
  if (paths.includes('-') && empty.includes(STDIN)) complain('warning', noObject([STDIN]));
}

/** Prints the problems, and throws the last. An answer that left a refused object out would be a wrong one. */
export function refuse(problems: readonly string[]): void {
  const more = problems.length - MAX_PRINTED_PROBLEMS;
  const lines = problems.slice(0, MAX_PRINTED_PROBLEMS);
  const last = more > 0 ? `and ${more} more: kcc validate lists them all` : lines.pop();
  for (const line of lines) complain('error', line);
  if (last !== undefined) throw new Error(last.replaceAll('\n', '\\n'));
}

/** Prints the warnings, and throws on a problem. */
function accepted<T extends Reading | Loaded>(reading: T, paths: string[]): T {
  requireObjects(reading, paths);
  for (const warning of reading.warnings) complain('warning', describeFileProblem(warning));
  refuse(reading.problems.map(describeFileProblem));
  return reading;
}

export async function readFiles(paths: string[]): Promise<Fleet> {
  return fleetOf(accepted(await loadManifests(paths), paths));
}

/** For a cluster, whose own CRDs decide what is valid. */
export async function readUnchecked(paths: string[]): Promise<Reading> {
  return accepted(await readManifests(paths), paths);
}

const manifestsByRef = byIdentity(
  ({ manifests }: Loaded) => new Map(manifests.map((one) => [describeRef(refOf(one.object)), one])),
);

/** The planner's messages start with their field, if they have one: from the root, the spec or the config. */
function fieldIn(message: string): Path {
  const parsed = parseFieldPath(/^\w+[.[]\S*?(?=:? )/.exec(message)?.[0] ?? '');
  if (!parsed.ok) return [];
  const [first] = parsed.value;
  return [...(first === 'spec' ? [] : first === 'files' ? ['spec', 'config'] : ['spec']), ...parsed.value];
}

/** Finds the file and line for what the planner says of an object. */
export function locate({ files }: Fleet, object: ObjectRef, message: string): Problem | undefined {
  const manifest = files && manifestsByRef(files).get(describeRef(object));
  if (!manifest) return undefined;
  const field = fieldIn(message);
  return {
    file: manifest.file,
    line: field.length > 0 ? manifest.lineOf(field) : manifest.line,
    object,
    message,
  };
}

/** `file:line: Kind/name: message`, or as much of that as is known. */
export function describeAt(fleet: Fleet, object: ObjectRef, message: string): string {
  const problem = locate(fleet, object, message);
  return problem ? describeFileProblem(problem) : `${describeRef(object)}: ${message}`;
}
