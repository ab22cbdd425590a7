/** Passes a version's key to one node, with HPKE (RFC 9180) in its base mode. The work is done off the event loop. */
import { AEAD_AES_256_GCM, CipherSuite, KDF_HKDF_SHA256, KEM_DHKEM_X25519_HKDF_SHA256 } from 'hpke';
import type { VersionId } from './stored-version.ts';

const suite = new CipherSuite(KEM_DHKEM_X25519_HKDF_SHA256, KDF_HKDF_SHA256, AEAD_AES_256_GCM);
const ENCAPSULATED_BYTES = 32;

/** A wrapped key opens only on this node, for this version of this stream. */
export interface Address extends VersionId {
  node: string;
}

/** The raw X25519 keys, in base64url. */
export interface KeyPair {
  publicKey: string;
  privateKey: string;
}

const bytesOf = (text: string): Uint8Array => new Uint8Array(Buffer.from(text, 'base64url'));

function optionsFor({ node, stream, version }: Address): { info: Uint8Array } {
  return { info: new TextEncoder().encode(JSON.stringify(['kcc secret key 1', node, stream, version])) };
}

/** Rejects if the public key is none. */
export async function wrapKey(key: Uint8Array, address: Address, publicKey: string): Promise<string> {
  const recipient = await suite.DeserializePublicKey(bytesOf(publicKey));
  const { encapsulatedSecret, ciphertext } = await suite.Seal(recipient, key, optionsFor(address));
  return Buffer.concat([encapsulatedSecret, ciphertext]).toString('base64url');
}

/** Gives nothing if the key was wrapped for another address or another pair. */
export async function unwrapKey(
  wrapped: string,
  address: Address,
  pair: KeyPair,
): Promise<Uint8Array | undefined> {
  const bytes = bytesOf(wrapped);
  const own = {
    publicKey: await suite.DeserializePublicKey(bytesOf(pair.publicKey)),
    privateKey: await suite.DeserializePrivateKey(bytesOf(pair.privateKey)),
  };
  return suite
    .Open(own, bytes.slice(0, ENCAPSULATED_BYTES), bytes.slice(ENCAPSULATED_BYTES), optionsFor(address))
    .catch(() => undefined);
}
