/** The key from which the controller derives all others. `kcc agent -f` has one too, to name versions with. */
import { createHmac, hkdfSync } from 'node:crypto';
import { KEY_ID_LENGTH } from '../api/secret.ts';

export const KEY_BYTES = 32;
const HASH_LENGTH = 24;

export class MasterKey {
  readonly id: string;
  readonly #bytes: Buffer;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.id = this.#derive('id').toString('hex').slice(0, KEY_ID_LENGTH);
  }

  /** Without the key, nobody can test a guess against this, or tell that two streams have the same value. */
  versionOf(stream: string, path: string, value: Buffer): string {
    const hash = createHmac('sha256', this.#derive('hash', stream, path)).update(value);
    return this.id + hash.digest('hex').slice(0, HASH_LENGTH);
  }

  /** The key that a version is encrypted with. It needn't be stored, and is the same if the version is stored anew. */
  keyOf(stream: string, version: string): Buffer {
    return this.#derive('version', stream, version);
  }

  #derive(...purpose: string[]): Buffer {
    return Buffer.from(hkdfSync('sha256', this.#bytes, '', JSON.stringify(purpose), KEY_BYTES));
  }
}
