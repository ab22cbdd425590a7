/** Puts the values into a bundle's secret files. Only an agent that is given a secret loads this, and HPKE with it. */
import type { Bundle, BundleFile } from '../../api/bundle.ts';
import type { WrappedKey } from '../../api/kinds/node-config-state.ts';
import type { ControllerRevision } from '../../api/packed.ts';
import { decryptVersion, storedVersionName } from '../../secrets/stored-version.ts';
import { unwrapKey, type KeyPair } from '../../secrets/wrapping.ts';

export interface Recipient {
  node: string;
  pair: KeyPair;
  /** Those of the node's entry. */
  keys: readonly WrappedKey[];
  /** Fetches an object of the controller's namespace. */
  get: (name: string) => Promise<ControllerRevision>;
}

async function open(file: BundleFile, stream: string, recipient: Recipient): Promise<BundleFile> {
  if (!file.secret) return file;
  const { node, pair, keys, get } = recipient;
  const id = { stream, version: file.secret.version };
  const given = keys.find(({ version }) => version === id.version);
  if (!given) throw new Error(`the controller has yet to give this node the key to the secret ${file.name}`);
  const key = await unwrapKey(given.wrapped, { ...id, node }, pair);
  if (!key)
    throw new Error(
      `the key to the secret ${file.name} is refused, since it was wrapped for another node or an earlier key`,
    );
  const name = storedVersionName(id);
  const value = decryptVersion(id, await get(name), key);
  if (!value.ok) throw new Error(`${name}: ${value.error}`);
  return { ...file, content: value.value };
}

export async function openSecrets(bundle: Bundle, recipient: Recipient): Promise<Bundle> {
  const files: BundleFile[] = [];
  for (const file of bundle.files) files.push(await open(file, bundle.stream, recipient));
  return { ...bundle, files };
}
