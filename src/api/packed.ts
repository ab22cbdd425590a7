/**
 * How bundles, revisions and records are stored: `{format: <number>, gzip: <base64 of gzipped JSON>}`.
 * One base64 string survives the API server's re-encoding byte for byte, and a full bundle fits in one object.
 */
import { gunzipSync, gzipSync } from 'node:zlib';
import { parseJson, stringifyJson } from './json-text.ts';
import type { KubeObject } from './object.ts';
import { fail, messageOf, ok, type Result } from './result.ts';

/** The newest format of each stored kind. Every earlier one is read too. */
export const NEWEST_FORMAT = { bundle: 2, revision: 1, record: 2, release: 1, secret: 1 };
type StoredKind = keyof typeof NEWEST_FORMAT;

const MAX_UNPACKED_BYTES = 32 * 1024 * 1024;

export interface ControllerRevision extends KubeObject {
  revision: number;
  data?: { format?: unknown; gzip?: unknown };
}

export function pack(value: unknown, format: number): { format: number; gzip: string } {
  return { format, gzip: gzipSync(stringifyJson(value)).toString('base64') };
}

export function isKnownFormat(kind: StoredKind, format: unknown): boolean {
  return (
    typeof format === 'number' && Number.isInteger(format) && format >= 1 && format <= NEWEST_FORMAT[kind]
  );
}

export function unpack({ data }: Pick<ControllerRevision, 'data'>, kind: StoredKind): Result<unknown> {
  if (!isKnownFormat(kind, data?.format)) {
    return fail(
      `its data is in a format that this version of kcc doesn't read: it reads up to format ${NEWEST_FORMAT[kind]}`,
    );
  }
  if (typeof data?.gzip !== 'string') return fail('its data is missing');
  try {
    const bytes = gunzipSync(Buffer.from(data.gzip, 'base64'), { maxOutputLength: MAX_UNPACKED_BYTES });
    return ok(parseJson(bytes.toString()));
  } catch (error) {
    return fail(`its data is damaged: ${messageOf(error)}`);
  }
}

/** An object name made of a readable part and a hash, valid whatever the readable part holds. */
export function hashedName(readable: string, hash: string): string {
  const slug = readable
    .toLowerCase()
    .slice(0, 40)
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '');
  return `${slug || 'x'}-${hash}`;
}
