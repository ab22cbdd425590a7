import { createHash } from 'node:crypto';
import objectHash from 'object-hash';
import { FEATURES, needsOf } from './features.ts';
import { compareUtf8, digest } from './go-json.ts';
import type { Handling } from './kinds/handling.ts';
import { listExamples } from './limits.ts';
import { SECRET_VERSIONS_ANNOTATION, STREAM_ANNOTATION, TYPE_LABEL } from './names.ts';
import { hashedName, isKnownFormat, pack, unpack, type ControllerRevision } from './packed.ts';
import { messageOf, ok } from './result.ts';
import type { SecretVersion } from './secret.ts';

/** How a fragment goes into the file that the node has. Each entry of `append` and `remove` is a path of keys. */
export interface Merge {
  /** `block` is text in no format, which goes between two marker lines. */
  format: 'toml' | 'yaml' | 'json' | 'ini' | 'keyvalue' | 'env' | 'block';
  append?: string[][];
  remove?: string[][];
}

export interface BundleFile {
  name: string;
  path?: string;
  mode: number;
  /**
   * Nobody asked for `mode`, so at `path` the file allows no more than the one that it replaces. Unless the file is
   * merged, this is in neither the content hash nor the name, which must stay as version 0.1.0 computed them.
   */
  defaultMode?: true;
  /** `uid:gid`. */
  owner?: string;
  inPlace: boolean;
  /** `content` is then a fragment, as text in this format, to merge into the file at `path`. */
  merge?: Merge;
  /** Nothing may stand at `path`. `content` is then empty. */
  absent?: true;
  /** `from` is `namespace/name/key`. `content` is empty, but in an agent that has opened the secret. */
  secret?: SecretVersion & { from: string };
  content: Buffer;
}

/** What one node gets for one stream. */
export interface Bundle {
  /** Follows from the stream, the files and the handling, so equal bundles share one object. */
  name: string;
  stream: string;
  /** The content hash. */
  hash: string;
  /** Sorted by name. */
  files: BundleFile[];
  handling: Handling;
}

/** A bundle that is `unsupported` was made by a later version of kcc. Any other failure means damage. */
export type DecodedBundle = { ok: true; value: Bundle } | { ok: false; error: string; unsupported: boolean };

/**
 * Format 2 is format 1 with `needs`. Agents of version 0.1.0 would ignore that field, but they refuse the format.
 * So a bundle is stored in format 2 exactly when it needs a feature.
 */
interface StoredBundle {
  needs?: string[];
  stream: string;
  files: StoredFile[];
  handling: Handling;
}

/** It marks the opposite of `defaultMode`, so that the bundles that version 0.1.0 stored widen no mode either. */
type StoredFile = Omit<BundleFile, 'content' | 'defaultMode'> & { content: string; modeGiven?: true };

export const DEFAULT_MODE = 0o644;
export const DEFAULT_SECRET_MODE = 0o600;

function mayHaveDefaultMode({ path, mode }: Pick<BundleFile, 'path' | 'mode'>): boolean {
  return path !== undefined && mode === DEFAULT_MODE;
}

function encodeFile({ defaultMode, ...file }: BundleFile): StoredFile {
  const modeGiven = mayHaveDefaultMode(file) && !defaultMode;
  const content = file.secret ? '' : file.content.toString('base64');
  return { ...file, content, ...(modeGiven && { modeGiven }) };
}

function decodeFile({ modeGiven, ...file }: StoredFile): BundleFile {
  const defaultMode = mayHaveDefaultMode(file) && !modeGiven;
  return { ...file, content: Buffer.from(file.content, 'base64'), ...(defaultMode && { defaultMode }) };
}

/** Empty for a file that replaces, so its hash stays as it always was. A merged file keeps its mode unless one is given. */
function placingOf(file: BundleFile): string {
  const { merge, absent } = file;
  if (!merge) return absent ? ' absent' : '';
  const keepsMode = mayHaveDefaultMode(file) && file.defaultMode === true;
  return ` merge ${JSON.stringify([merge.format, merge.append ?? [], merge.remove ?? [], keepsMode])}`;
}

/** Every agent can read every hash, so a secret counts by its version. */
function contentFactOf({ secret, content }: BundleFile): string {
  return secret
    ? `secret ${secret.from} ${secret.version}`
    : createHash('sha256').update(content).digest('hex');
}

/**
 * Changing what goes into the content hash restarts every node of every fleet. object-hash gets a flat list of
 * strings, since shared references and `undefined` would change its result.
 */
export function makeBundle(stream: string, unsorted: readonly BundleFile[], handling: Handling): Bundle {
  const files = unsorted.toSorted((a, b) => compareUtf8(a.name, b.name));
  const facts = files.flatMap((file) => [
    file.name,
    file.path ?? '',
    file.mode.toString(8).padStart(4, '0'),
    file.owner ?? '',
    contentFactOf(file) + placingOf(file),
  ]);
  const hash = objectHash(facts, { algorithm: 'sha256', respectType: false }).slice(0, 16);
  const identity = digest([stream, facts, files.map((file) => file.inPlace), handling], 20);
  return { name: hashedName(stream, identity), stream, hash, files, handling };
}

export function isSealed({ secret, content }: BundleFile): boolean {
  return secret !== undefined && content.length === 0;
}

/** Like the content hash, but an opened secret counts by its bytes. So this must never leave the node. */
export function plainHashOf(files: readonly BundleFile[]): string {
  const plain = files.map((file) => (isSealed(file) ? file : { ...file, secret: undefined }));
  return makeBundle('', plain, {}).hash;
}

export function bundleBytes(bundle: Pick<Bundle, 'files'>): number {
  return bundle.files.reduce((sum, file) => sum + (file.content.length || (file.secret?.bytes ?? 0)), 0);
}

export function encodeBundle(
  { name, stream, files, handling }: Bundle,
  namespace: string,
): ControllerRevision {
  const needs = needsOf({ files, handling });
  const versions = [...new Set(files.flatMap(({ secret }) => secret?.version ?? []))].join();
  const stored: StoredBundle = {
    ...(needs.length > 0 && { needs }),
    stream,
    files: files.map(encodeFile),
    handling,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata: {
      name,
      namespace,
      labels: { [TYPE_LABEL]: 'bundle' },
      annotations: {
        [STREAM_ANNOTATION]: stream,
        ...(versions && { [SECRET_VERSIONS_ANNOTATION]: versions }),
      },
    },
    revision: 0,
    data: pack(stored, stored.needs ? 2 : 1),
  };
}

/** Opens a stored bundle, and verifies that its files and handling are the ones that its name stands for. */
export function decodeBundle(object: ControllerRevision): DecodedBundle {
  const { name } = object.metadata;
  const refuse = (why: string, unsupported = false): DecodedBundle => ({
    ok: false,
    error: `bundle ${name}: ${why}`,
    unsupported,
  });
  const unpacked = unpack(object, 'bundle');
  if (!unpacked.ok) return refuse(unpacked.error, !isKnownFormat('bundle', object.data?.format));
  try {
    const { needs = [], stream, files, handling } = unpacked.value as StoredBundle;
    // This comes first, since an unknown feature may change what a file or the name is made of.
    const unknown = needs.filter((need) => !FEATURES.includes(need));
    if (unknown.length > 0)
      return refuse(`it needs ${listExamples(unknown)}, which this version of kcc lacks`, true);
    const bundle = makeBundle(stream, files.map(decodeFile), handling);
    return bundle.name === name ? ok(bundle) : refuse("its content doesn't match its hash");
  } catch (error) {
    return refuse(`its data is damaged: ${messageOf(error)}`);
  }
}
