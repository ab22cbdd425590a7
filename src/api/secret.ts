/** How a file refers to a key of a Secret, and how bundles and releases name one of its values. */
import type { SecretRef } from './kinds/node-file-set.ts';
import { SECRET_VERSIONS_ANNOTATION } from './names.ts';
import type { KubeObject } from './object.ts';

/** One value of a Secret's key. Anyone may see this: it tells nothing of the value but its length. */
export interface SecretVersion {
  /** A keyed hash of the value, after the id of the key that made it. */
  version: string;
  bytes: number;
}

/** The version of a value that only the controller can know, as when a command works from files. */
export const UNKNOWN_VERSION = 'unknown';
export const KEY_ID_LENGTH = 8;

export function keyIdOf(version: string): string {
  return version.slice(0, KEY_ID_LENGTH);
}

/** `namespace/name/key`. None of the three can hold a slash. */
export function secretPathOf({ namespace, name, key }: SecretRef): string {
  return `${namespace}/${name}/${key}`;
}

export function secretRefOf(path: string): SecretRef {
  const [namespace = '', name = '', key = ''] = path.split('/');
  return { namespace, name, key };
}

export function describeSecret(path: string): string {
  const { namespace, name } = secretRefOf(path);
  return `Secret/${namespace}/${name}`;
}

export function describeSecretKey(path: string): string {
  return `the key ${secretRefOf(path).key} of ${describeSecret(path)}`;
}

/** The versions that a stored bundle needs. Its metadata is enough to tell. */
export function versionsIn(bundle: KubeObject | undefined): string[] {
  return bundle?.metadata.annotations?.[SECRET_VERSIONS_ANNOTATION]?.split(',') ?? [];
}
