/**
 * Keeps two agents out of one root, where each would undo the other's writes. The lock is a listening socket:
 * the kernel ends it with its process, and it is seen from other containers, which a process id isn't.
 */
import { once } from 'node:events';
import { open, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { resolve } from 'node:path';
import { makeFolder } from './durable.ts';
import { placesIn } from './places.ts';

/** Gives the function that unlocks. Throws if another agent has the root. */
export async function lockRoot(root: string): Promise<() => Promise<void>> {
  const { lock } = placesIn(resolve(root));
  await makeFolder(lock, 0o700);
  const folder = await open(lock, 'r');
  // A socket's path may be only about 100 bytes long.
  const path = `${process.platform === 'linux' ? `/proc/self/fd/${folder.fd}` : lock}/socket`;
  if (await isListening(path)) {
    await folder.close();
    throw new Error('another agent is running there');
  }
  await rm(path, { force: true });
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(path), 'listening');
  return async () => {
    await once(server.close(), 'close');
    await folder.close();
  };
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  const connected = await once(socket, 'connect').catch(() => undefined);
  socket.destroy();
  return connected !== undefined;
}
