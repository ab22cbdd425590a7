/**
 * Which of the node's files may hold a secret, and so which streams must keep their commands' output on the node.
 *
 * A stream's state tells of the secrets that it delivers. Those that it has left behind, as under `deletionPolicy: Keep`,
 * are listed in state/kept-secrets/<stream>. The agent can't tell when such a file stops being secret, since other
 * streams save and restore it as an original. So only a person deletes that record.
 */
import { join } from 'node:path';
import type { Bundle, BundleFile } from '../../api/bundle.ts';
import type { AgentContext } from '../context.ts';
import { entryAt, makeFolder, namesIn } from '../disk/durable.ts';
import { resolveOnHost } from '../disk/host-path.ts';
import { isStreamName, type Places } from '../disk/places.ts';
import { readRecord, writeRecord } from '../disk/state-file.ts';
import type { Failure } from '../failure.ts';
import type { LocalStream } from './local-stream.ts';
import { filesIn, type StreamState } from './state.ts';

const FORMAT = 1;

/** Each path as it is written, and as its symlinks lead. */
export function pathsOf(files: readonly BundleFile[], hostRoot: string): string[] {
  return files.flatMap(({ path }) => (path ? [path, resolveOnHost(hostRoot, path) ?? path] : []));
}

export function secretsIn(state: StreamState): BundleFile[] {
  return filesIn(state).filter(({ secret }) => secret);
}

/** By stream, the paths at which it has left a secret. The folder of each of these streams may hold one too. */
export function keptSecrets({ keptSecrets: folder }: Places): Map<string, string[]> {
  const pathsIn = (name: string): string[] => {
    const read = readRecord<{ paths: string[] }>(join(folder, name), [FORMAT]);
    return (read.ok && read.value?.paths) || [];
  };
  const names = entryAt(folder) ? namesIn(folder).filter(isStreamName) : [];
  return new Map(names.map((name) => [name, pathsIn(name)]));
}

/** Call it before a stream lets go of these paths, or of its folder, as they stand. */
export async function noteKeptSecrets(stream: LocalStream, left: readonly string[]): Promise<void> {
  const { name, state, merges, folder } = stream;
  const { places, hostRoot } = stream.context;
  const secrets = secretsIn(state);
  const own = pathsOf(secrets, hostRoot);
  const paths = left.filter((path) => own.includes(path) || merges.current(path)?.file.secret);
  if (paths.length === 0 && !(secrets.length > 0 && left.includes(folder.path))) return;
  const earlier = keptSecrets(places).get(name) ?? [];
  await makeFolder(places.keptSecrets);
  await writeRecord(join(places.keptSecrets, name), FORMAT, { paths: [...new Set([...earlier, ...paths])] });
}

/** The paths at which any stream has a secret, is about to put one, or has left one. */
export function secretPaths({ streams, places, hostRoot }: AgentContext): string[] {
  const delivered = [...streams.values()].flatMap(({ state }) => pathsOf(secretsIn(state), hostRoot));
  return [...delivered, ...[...keptSecrets(places).values()].flat()];
}

/** Whether the stream has a secret, has left one, is about to get one in `next`, or shares a path with another's. */
export function isNearSecret({ name, state, context }: LocalStream, next?: Bundle): boolean {
  const files = [...filesIn(state), ...(next?.files ?? [])];
  if (files.some(({ secret }) => secret) || context.claims.sharesSecret(name)) return true;
  if (entryAt(join(context.places.keptSecrets, name))) return true;
  const secret = secretPaths(context);
  return secret.length > 0 && pathsOf(files, context.hostRoot).some((path) => secret.includes(path));
}

export function withoutOutput({ output, ...failure }: Failure): Failure {
  if (!output) return failure;
  return {
    ...failure,
    message: `${failure.message} (its output may show a secret, so it stays on the node)`,
  };
}
