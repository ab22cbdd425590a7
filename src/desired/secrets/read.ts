/** Takes one value out of a Secret, if the Secret lets the stream have it. No message quotes a value. */
import { getKey } from '../../api/json.ts';
import { listExamples, MAX_SECRET_BYTES } from '../../api/limits.ts';
import { SECRET_STREAMS_ANNOTATION, TRUST_LABELS_ANNOTATION } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { describeSecret, describeSecretKey, secretRefOf } from '../../api/secret.ts';

export interface SecretObject extends KubeObject {
  data?: Record<string, unknown>;
  /** Only a manifest has this. */
  stringData?: Record<string, unknown>;
}

export interface SecretValue {
  value: Buffer;
  trustsNodeLabels: boolean;
}

const BASE64 = /^[A-Za-z0-9+/\r\n]*(=[\r\n]*){0,2}$/;

export function streamsOfSecret({ metadata }: KubeObject): string[] {
  return metadata.annotations?.[SECRET_STREAMS_ANNOTATION]?.match(/[^\s,]+/g) ?? [];
}

/** Why the controller won't look at the Secret, if it won't. */
export function whyOutOfScope(path: string, namespaces: readonly string[] = []): string | undefined {
  const { namespace } = secretRefOf(path);
  return namespaces.includes(namespace)
    ? undefined
    : `the controller reads no Secret in the namespace ${namespace}: ` +
        `install kcc with \`kcc manifests --secret-namespace ${namespace}\``;
}

function valueOf({ data, stringData }: SecretObject, path: string): Result<Buffer> {
  const { key } = secretRefOf(path);
  const [text, encoded] = [getKey(stringData ?? {}, key), getKey(data ?? {}, key)];
  if (typeof text === 'string') return ok(Buffer.from(text));
  if (text !== undefined) return fail(`${describeSecretKey(path)} is no string: put it in quotes`);
  if (typeof encoded === 'string' && BASE64.test(encoded)) return ok(Buffer.from(encoded, 'base64'));
  if (encoded !== undefined)
    return fail(`${describeSecretKey(path)} is not base64: encode it, or put it in stringData`);
  const others = Object.keys({ ...data, ...stringData }).sort();
  const way = others.length > 0 ? `add it, or name one of ${listExamples(others)}` : 'add it';
  return fail(`${describeSecret(path)} has no key ${key}: ${way}`);
}

export function readSecret(
  object: SecretObject | undefined,
  path: string,
  stream: string,
): Result<SecretValue> {
  const { namespace, name } = secretRefOf(path);
  if (!object) {
    const annotation = `${SECRET_STREAMS_ANNOTATION}=${stream}`;
    return fail(`${describeSecret(path)} doesn't exist: create it, with the annotation ${annotation}`);
  }
  const streams = streamsOfSecret(object);
  if (!streams.includes(stream)) {
    const annotation = `${SECRET_STREAMS_ANNOTATION}=${[...streams, stream].join()}`;
    return fail(
      `${describeSecret(path)} doesn't let the stream ${stream} deliver it: ` +
        `run \`kubectl -n ${namespace} annotate secret ${name} --overwrite ${annotation}\``,
    );
  }
  const read = valueOf(object, path);
  if (!read.ok) return read;
  const { value } = read;
  if (value.length === 0) return fail(`${describeSecretKey(path)} is empty: give it a value`);
  if (value.length > MAX_SECRET_BYTES) {
    const limit = `the limit of ${MAX_SECRET_BYTES / 1024} KiB for a secret`;
    return fail(`${describeSecretKey(path)} is larger than ${limit}: put what isn't secret in a plain file`);
  }
  return ok({ value, trustsNodeLabels: object.metadata.annotations?.[TRUST_LABELS_ANNOTATION] === 'true' });
}
