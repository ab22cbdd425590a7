/** What the tests of secrets share. */
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const POOL = 'node-restriction.kubernetes.io/pool';
export const REF = { namespace: 'node-secrets', name: 'login', key: 'password' };

export const secretObject = (value, annotations = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: {
    name: REF.name,
    namespace: REF.namespace,
    annotations: { 'nodeconfig.dev/streams': 'other, app', ...annotations },
  },
  data: { [REF.key]: Buffer.from(value).toString('base64') },
});

export const secretFiles = (more = {}) => ({ files: { 'app.conf': { secret: REF, ...more } } });

/** A value as it could show: plain, in hex, in base64 at each alignment, and by the start of its usual hashes. */
export function formsOf(value) {
  const bytes = Buffer.from(value);
  const encoded = [0, 1, 2].flatMap((skip) =>
    ['base64', 'base64url'].map((encoding) => bytes.subarray(skip).toString(encoding).slice(0, -4)),
  );
  const hashed = [bytes, bytes.toString('base64'), JSON.stringify(value)].flatMap((input) =>
    ['md5', 'sha1', 'sha256', 'sha512'].flatMap((name) =>
      ['hex', 'base64'].map((encoding) => createHash(name).update(input).digest(encoding).slice(0, 8)),
    ),
  );
  return [value, bytes.toString('hex'), ...encoded, ...hashed];
}

/** The places, of `[place, text]` pairs, in which one of the values shows. */
export function sightings(texts, ...values) {
  const forms = values.flatMap(formsOf);
  return [...texts].filter(([, text]) => forms.some((form) => text.includes(form))).map(([place]) => place);
}

/** Each regular file beneath a folder, with its name before its text. */
export function textsBeneath(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return textsBeneath(path);
    return entry.isFile() ? [[path, `${entry.name} ${readFileSync(path, 'latin1')}`]] : [];
  });
}

export const modeAt = (path) => lstatSync(path).mode & 0o777;
