/** A fleet from the files that `-f` names. */
import { relative, sep } from 'node:path';
import { listExamples } from '../api/limits.ts';
import type { Loaded } from '../manifests/admit/admit.ts';
import { describeFileProblem, type Reading } from '../manifests/manifest.ts';
import { loadManifests, readManifests, STDIN } from '../manifests/read.ts';
import type { Fleet, Warn } from './model/fleet.ts';
import { refuse } from './model/problems.ts';

export function fleetOf(files: Loaded): Fleet {
  return { objects: files.objects, now: Date.now(), files };
}

export function isBeneath(file: string, path: string): boolean {
  return relative(path, file).split(sep)[0] !== '..';
}

/** Empty input usually means a wrong path, or a command that failed before a pipe. It is never a valid fleet. */
export function requireObjects(
  { files, problems, warnings }: Pick<Loaded, 'files' | 'problems' | 'warnings'>,
  paths: string[],
  warn: Warn,
): void {
  if (problems.length > 0) return;
  if (files.length === 0) {
    for (const warning of warnings) warn(describeFileProblem(warning));
    throw new Error(`${paths.join(', ')} holds no .yaml, .yml or .json file: check the path`);
  }
  const empty = files.filter(({ objects }) => objects === 0).map(({ file }) => file);
  const noObject = (names: string[]): string => `no object in ${listExamples(names)}: check what writes it`;
  if (empty.length === files.length) throw new Error(noObject(empty));
  if (paths.includes('-') && empty.includes(STDIN)) warn(noObject([STDIN]));
}

/** Passes on the warnings, and throws on a problem. */
function accepted<T extends Reading | Loaded>(reading: T, paths: string[], warn: Warn): T {
  requireObjects(reading, paths, warn);
  for (const warning of reading.warnings) warn(describeFileProblem(warning));
  refuse(reading.problems.map(describeFileProblem));
  return reading;
}

export async function readFiles(paths: string[], warn: Warn): Promise<Fleet> {
  return fleetOf(accepted(await loadManifests(paths), paths, warn));
}

/** For a cluster, whose own CRDs decide what is valid. */
export async function readUnchecked(paths: string[], warn: Warn): Promise<Reading> {
  return accepted(await readManifests(paths), paths, warn);
}
