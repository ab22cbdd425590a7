import { admit, type Admission, type AdmitOptions } from './admit/admit.ts';
import type { Problem } from './manifest.ts';
import { readManifests, type Reading, type ReadOptions } from './read.ts';

export interface Loaded extends Admission {
  files: Reading['files'];
  /** Those of the problems that kept objects from being read at all. */
  unreadable: Problem[];
}

/** What a cluster would hold after `kubectl apply -R -f` of these paths, and what it would refuse. */
export async function loadManifests(
  paths: readonly string[],
  options: ReadOptions & AdmitOptions = {},
): Promise<Loaded> {
  const reading = await readManifests(paths, options);
  const admission = admit(reading.manifests, options);
  return {
    ...admission,
    problems: [...reading.problems, ...admission.problems],
    warnings: [...reading.warnings, ...admission.warnings],
    files: reading.files,
    unreadable: reading.problems,
  };
}
