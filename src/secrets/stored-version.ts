/** A secret's value as it is stored: encrypted once, with AES-256-GCM, in a ControllerRevision that any agent can get. */
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { STREAM_ANNOTATION, TYPE_LABEL } from '../api/names.ts';
import { hashedName, NEWEST_FORMAT, pack, unpack, type ControllerRevision } from '../api/packed.ts';
import { fail, ok, type Result } from '../api/result.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const OPTIONS = { authTagLength: 16 };

/** A value decrypts only as the version of the stream that it was encrypted for. */
export interface VersionId {
  stream: string;
  version: string;
}

/** Each in base64. */
type Encrypted = Record<'nonce' | 'ciphertext' | 'tag', string>;

const boundTo = ({ stream, version }: VersionId): Buffer => Buffer.from(JSON.stringify([stream, version]));

export function storedVersionName({ stream, version }: VersionId): string {
  return hashedName(`secret-${stream}`, version);
}

export function encryptVersion(
  id: VersionId,
  value: Buffer,
  key: Uint8Array,
  namespace: string,
): ControllerRevision {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce, OPTIONS).setAAD(boundTo(id));
  const encrypted: Encrypted = {
    nonce: nonce.toString('base64'),
    ciphertext: Buffer.concat([cipher.update(value), cipher.final()]).toString('base64'),
    tag: cipher.getAuthTag().toString('base64'),
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata: {
      name: storedVersionName(id),
      namespace,
      labels: { [TYPE_LABEL]: 'secret' },
      annotations: { [STREAM_ANNOTATION]: id.stream },
    },
    revision: 0,
    data: pack(encrypted, NEWEST_FORMAT.secret),
  };
}

export function decryptVersion(id: VersionId, object: ControllerRevision, key: Uint8Array): Result<Buffer> {
  const unpacked = unpack(object, 'secret');
  if (!unpacked.ok) return unpacked;
  try {
    const { nonce, ciphertext, tag } = unpacked.value as Encrypted;
    const decipher = createDecipheriv(CIPHER, key, Buffer.from(nonce, 'base64'), OPTIONS);
    decipher.setAAD(boundTo(id)).setAuthTag(Buffer.from(tag, 'base64'));
    return ok(Buffer.concat([decipher.update(ciphertext, 'base64'), decipher.final()]));
  } catch {
    return fail("it doesn't decrypt, so it has been damaged or replaced");
  }
}
