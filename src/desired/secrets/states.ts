/**
 * What a plan knows of a Secret's key: its version, or why it can't be had. A plan never sees a value.
 *
 * The controller works these states out, and notes those that a stream's plan has used in a ConfigMap, the stream's
 * **index**. The commands plan from the indexes, so they agree with the controller, and read no Secret.
 */
import { compareUtf8, digest } from '../../api/go-json.ts';
import { byIdentity } from '../../api/maps.ts';
import { STREAM_ANNOTATION, TYPE_LABEL } from '../../api/names.ts';
import { keyOf, type KubeObject } from '../../api/object.ts';
import { hashedName } from '../../api/packed.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { secretRefOf, UNKNOWN_VERSION, type SecretVersion } from '../../api/secret.ts';
import { readSecret, whyOutOfScope, type SecretObject, type SecretValue } from './read.ts';

/** `trustsNodeLabels` is absent where the Secret hasn't been seen. */
export type SecretState = Result<SecretVersion & { trustsNodeLabels?: boolean }>;
export type SecretLookup = (stream: string, path: string) => SecretState;
/** Names a value. Only the daemons have a key to do that with. */
export type Versioner = (stream: string, path: string, value: Buffer) => string;

export interface IndexObject extends KubeObject {
  data?: { format?: string; states?: string };
}

const FORMAT = '1';
export const UNSEEN: SecretState = ok({ version: UNKNOWN_VERSION, bytes: 0 });

export function stateOf({ value, trustsNodeLabels }: SecretValue, version: string): SecretState {
  return ok({ version, bytes: value.length, trustsNodeLabels });
}

/** The Secrets as one plan of a stream sees them. It remembers what the plan has asked for. */
export class StreamSecrets {
  readonly asked = new Map<string, SecretState>();

  constructor(
    private readonly stream: string,
    private readonly lookup: SecretLookup = () => UNSEEN,
  ) {}

  get(path: string): SecretState {
    const state = this.asked.get(path) ?? this.lookup(this.stream, path);
    this.asked.set(path, state);
    return state;
  }
}

export function indexNameOf(stream: string): string {
  return hashedName(`secrets-${stream}`, digest(stream, 8));
}

export function encodeIndex(
  stream: string,
  states: ReadonlyMap<string, SecretState>,
  namespace: string,
): IndexObject {
  const sorted = [...states].sort(([a], [b]) => compareUtf8(a, b));
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: {
      name: indexNameOf(stream),
      namespace,
      labels: { [TYPE_LABEL]: 'secret-index' },
      annotations: { [STREAM_ANNOTATION]: stream },
    },
    data: { format: FORMAT, states: JSON.stringify(sorted) },
  };
}

/** An index that can't be read counts as empty. */
const decodeIndex = byIdentity(({ data }: IndexObject): Map<string, SecretState> => {
  try {
    return new Map(data?.format === FORMAT ? (JSON.parse(data.states ?? '') as [string, SecretState][]) : []);
  } catch {
    return new Map();
  }
});

/** A manifest that SOPS has encrypted tells nothing. */
export function secretAmong(secrets: readonly KubeObject[], path: string): SecretObject | undefined {
  const key = keyOf(secretRefOf(path));
  return secrets.find((secret) => keyOf(secret.metadata) === key && !('sops' in secret));
}

/** Without `versioner`, a Secret that the files lack is taken to be in order, since few people keep theirs in Git. */
export function lookupInFiles(secrets: readonly KubeObject[], versioner?: Versioner): SecretLookup {
  return (stream, path) => {
    const secret = secretAmong(secrets, path);
    if (!secret && !versioner) return UNSEEN;
    const read = readSecret(secret, path, stream);
    return read.ok
      ? stateOf(read.value, versioner?.(stream, path, read.value.value) ?? UNKNOWN_VERSION)
      : read;
  };
}

/** `planned` are the Secrets that are about to be applied. They stand in for those that the controller lacks. */
export function lookupInIndexes(
  configMaps: readonly IndexObject[],
  namespaces: readonly string[] | undefined,
  planned: readonly KubeObject[],
): SecretLookup {
  return (stream, path) => {
    const refusal = whyOutOfScope(path, namespaces);
    if (refusal !== undefined) return fail(refusal);
    const name = indexNameOf(stream);
    const index = configMaps.find(({ metadata }) => metadata.name === name);
    const noted = index && decodeIndex(index).get(path);
    return noted && (noted.ok || !secretAmong(planned, path)) ? noted : lookupInFiles(planned)(stream, path);
  };
}
