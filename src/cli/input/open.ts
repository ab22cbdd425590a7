/** Opens a command's input. The Kubernetes layer is loaded only for a cluster. */
import type { Fleet } from '../../fleet/model/fleet.ts';
import { readFiles } from '../../fleet/read-files.ts';
import type { Reader } from '../../fleet/reader.ts';
import { note } from '../text/output.ts';
import { warn } from '../text/terminal.ts';
import { connectWith, type ClusterFlags, type InputFlags } from './flags.ts';

export async function withCluster<T>(flags: ClusterFlags, use: (reader: Reader) => Promise<T>): Promise<T> {
  const [client, { readerOf }] = await Promise.all([connectWith(flags), import('../../fleet/reader.ts')]);
  try {
    return await use(readerOf(client));
  } finally {
    client.close();
  }
}

export function warnOfCaveat({ caveat }: Fleet): void {
  if (caveat) warn(caveat);
}

export function noteEndState(): void {
  note('files have no history, so this is the end state of any rollout.');
}

export async function withFleet(
  flags: InputFlags & { stream?: string },
  use: (fleet: Fleet, reader?: Reader) => Promise<void>,
): Promise<void> {
  if (flags.filename) {
    await use(await readFiles(flags.filename, warn));
    return noteEndState();
  }
  const { readCluster } = await import('../../fleet/read-cluster.ts');
  return withCluster(flags, async (reader) => {
    const fleet = await readCluster(reader, flags);
    warnOfCaveat(fleet);
    return use(fleet, reader);
  });
}
