/** Takes out of an inspection all that may show a secret. Such output ends up in terminals, tickets and the page. */
import { join } from 'node:path';
import { namesIn } from '../disk/durable.ts';
import { isWithin } from '../disk/host-path.ts';
import { isStreamName, type Places } from '../disk/places.ts';
import { readState } from '../disk/state-file.ts';
import { keptSecrets, pathsOf, secretsIn } from '../stream/secrecy.ts';
import type { RanStep } from './files.ts';
import type { InspectedFile, InspectedStream } from './inspect.ts';

/** The paths of all streams' secrets, and those streams' folders. Another stream may share such a path, or observe it. */
export function secretPlaces(places: Places, hostRoot: string): string[] {
  const delivered = namesIn(places.records)
    .filter(isStreamName)
    .flatMap((name) => {
      const read = readState(join(places.records, name));
      const secrets = read.ok ? secretsIn(read.value) : [];
      return secrets.length > 0 ? [[name, pathsOf(secrets, hostRoot)] as const] : [];
    });
  return [...delivered, ...keptSecrets(places)].flatMap(([name, paths]) => [
    ...paths,
    join(places.config, name),
  ]);
}

function withoutBytes({ wanted, found, ...file }: InspectedFile): InspectedFile {
  return found ? { ...file, problem: 'the difference may show a secret, and is left out' } : file;
}

/** `journal` is the stream's folder, where root can read what is left out. */
export function hideSecrets(
  stream: InspectedStream,
  secret: readonly string[],
  journal: string,
): InspectedStream {
  const { files, overwritten, lastRun, lastFailure } = stream;
  const pointer = (file: string): string => `may show a secret: see ${join(journal, file)}`;
  const hidden = (steps: RanStep[], file: string): RanStep[] =>
    steps.map((step) => (step.secret && step.output ? { ...step, output: `(it ${pointer(file)})` } : step));
  return {
    ...stream,
    files: files.map((file) =>
      secret.some((place) => isWithin(place, file.path)) ? withoutBytes(file) : file,
    ),
    overwritten: overwritten.map((file) =>
      file.secret ? { ...file, restored: {}, found: { other: `it ${pointer('overwritten')}` } } : file,
    ),
    lastRun: hidden(lastRun, 'last'),
    lastFailure: lastFailure && { ...lastFailure, steps: hidden(lastFailure.steps, 'failed') },
  };
}
