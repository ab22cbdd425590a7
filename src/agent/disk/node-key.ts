/** The node's key pair, in state/key. The controller wraps the keys of the node's secrets to its public half. */
import { generateKeyPairSync } from 'node:crypto';
import { resolve } from 'node:path';
import { messageOf } from '../../api/result.ts';
import type { Log } from '../../kube/log.ts';
import type { KeyPair } from '../../secrets/wrapping.ts';
import { makeFolder } from './durable.ts';
import { placesIn } from './places.ts';
import { readRecord, writeRecord } from './state-file.ts';

const FORMAT = 1;

/**
 * A new pair costs the controller one write for each stream, and restarts nothing. So a key that is damaged, or that
 * was made for another node and came along in a machine image, is simply replaced.
 */
export async function loadNodeKey(root: string, node: string, log: Log): Promise<KeyPair> {
  const places = placesIn(resolve(root));
  const stored = readRecord<KeyPair & { node: string }>(places.key, [FORMAT]);
  if (stored.ok && stored.value?.node === node) return stored.value;
  const { x = '', d = '' } = generateKeyPairSync('x25519').privateKey.export({ format: 'jwk' });
  const pair = { publicKey: x, privateKey: d };
  try {
    await makeFolder(places.state, 0o700);
    await writeRecord(places.key, FORMAT, { node, ...pair });
  } catch (error) {
    log.warn({}, `cannot save the node's key, so the next start makes another: ${messageOf(error)}`);
  }
  return pair;
}
