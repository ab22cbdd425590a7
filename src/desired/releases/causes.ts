/** Says what made a release: which of its parts differ from those of the one before, and who wrote them. */
import { compareUtf8, digestOf } from '../../api/go-json.ts';
import { getKey, jsonEqual } from '../../api/json.ts';
import { clip } from '../../api/limits.ts';
import { annotationPath, managerOf } from '../../api/managers.ts';
import { byIdentity } from '../../api/maps.ts';
import { CHANGE_CAUSE_ANNOTATION, PIN_ANNOTATION } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import type { AppliedPolicy, ReleaseContext } from '../../render/release.ts';
import type { Snapshot } from '../snapshot.ts';
import type { StreamInput } from '../stream-input.ts';

const MAX_CAUSES = 10;
const MAX_CHANGE_CAUSE_LENGTH = 200;

export interface Cause {
  /** A `pin` or an `unpin` comes first, and the others then say what it changed. */
  kind: 'revision' | 'policy' | 'input' | 'secret' | 'handling' | 'pin' | 'unpin';
  /** The policy's or the data output's name, a secret's `namespace/name/key`, or what the pin names. */
  name?: string;
  /** Absent for one that both releases have. */
  change?: 'added' | 'removed';
  /** The field manager that wrote it, such as `kubectl-edit` or `argocd-controller`. */
  manager?: string;
  /** The annotation `kubernetes.io/change-cause` of what changed. */
  changeCause?: string;
}

export interface Parts {
  configHash: string;
  context?: ReleaseContext;
}

interface Earlier {
  since: string;
  causes: readonly Cause[];
}

function changeOf(before: unknown, after: unknown): Cause['change'] {
  return before === undefined ? 'added' : after === undefined ? 'removed' : undefined;
}

const specsByName = byIdentity(
  (policies: readonly AppliedPolicy[]) => new Map(policies.map(({ name, spec }) => [name, digestOf(spec)])),
);

/** Most of a stream's targets have the same two lists. */
const policyCauses = byIdentity((before: readonly AppliedPolicy[]) =>
  byIdentity((after: readonly AppliedPolicy[]): Cause[] => {
    const [old, next] = [specsByName(before), specsByName(after)];
    return [...new Set([...old.keys(), ...next.keys()])]
      .filter((name) => old.get(name) !== next.get(name))
      .sort(compareUtf8)
      .map((name) => ({ kind: 'policy', name, change: changeOf(old.get(name), next.get(name)) }));
  }),
);

function valueCauses(
  kind: Cause['kind'],
  before: Record<string, unknown> = {},
  after: Record<string, unknown> = {},
): Cause[] {
  return Object.keys({ ...before, ...after })
    .sort(compareUtf8)
    .flatMap((name): Cause | [] => {
      const [old, next] = [getKey(before, name), getKey(after, name)];
      return jsonEqual(old, next) ? [] : { kind, name, change: changeOf(old, next) };
    });
}

/** A first release is put down to its revision alone. */
export function changedParts(before: Parts | undefined, after: Parts): Cause[] {
  const revision: Cause[] = before?.configHash === after.configHash ? [] : [{ kind: 'revision' }];
  const [old, next] = [before?.context, after.context];
  if (!old || !next) return revision;
  const [had, has] = [old, next].map(({ settings = {} }) => digestOf(settings));
  const handling: Cause[] = had === has ? [] : [{ kind: 'handling' }];
  return [
    ...revision,
    ...handling,
    ...valueCauses('input', old.inputs, next.inputs),
    ...valueCauses('secret', old.secrets, next.secrets),
    ...policyCauses(old.policies)(next.policies),
  ];
}

const policiesByName = byIdentity(
  (policies: Snapshot['policies']) => new Map(policies.map((policy) => [policy.metadata.name, policy])),
);

/** The object that was edited, and the field of it. */
function originOf(
  { kind, name = '' }: Cause,
  target: KubeObject,
  input: StreamInput,
): [KubeObject?, string[]?] {
  const { configStream, snapshot } = input;
  if (kind === 'revision') return [target, ['spec']];
  if (kind === 'pin') return [target, annotationPath(PIN_ANNOTATION)];
  if (kind === 'handling') return [configStream, ['spec']];
  if (kind === 'policy') return [policiesByName(snapshot.policies).get(name), ['spec']];
  if (kind === 'secret') return [];
  const output = configStream?.spec?.dataOutputs?.find((one) => one.name === name);
  const source = output && snapshot.lookup(output.from);
  return source?.ok ? [source.value, [/\w+/.exec(output?.fieldPath ?? '')?.[0] ?? '']] : [];
}

function withAuthor(cause: Cause, [object, path]: ReturnType<typeof originOf>, since: number): Cause {
  if (!object || !path) return cause;
  const { metadata } = object;
  const manager = managerOf(metadata, path, since);
  // An annotation that an earlier edit left behind, and that this writer doesn't own, is about that edit.
  const annotator = managerOf(metadata, annotationPath(CHANGE_CAUSE_ANNOTATION), since);
  const text = annotator === undefined ? undefined : metadata.annotations?.[CHANGE_CAUSE_ANNOTATION];
  return { ...cause, manager, changeCause: text && clip(text, MAX_CHANGE_CAUSE_LENGTH) };
}

const subjectOf = ({ kind, name }: Cause): string =>
  kind === 'revision' || kind === 'pin' ? 'target' : `${kind} ${name}`;

/** Managers' times are whole seconds. An edit in the second in which `last` began is new, unless it made `last`. */
function newsSince(cause: Cause, last: Earlier | undefined): number {
  if (!last) return 0;
  const madeIt = last.causes.some((one) => subjectOf(one) === subjectOf(cause));
  return Date.parse(last.since) + (madeIt ? 1000 : 0);
}

/** `last` is the release before. Where a pin or its end is the cause, no part was edited just now. */
export function attributed(
  causes: readonly Cause[],
  target: KubeObject,
  input: StreamInput,
  last: Earlier | undefined,
): { causes: Cause[]; moreCauses?: number } {
  const byPin = causes.some(({ kind }) => kind === 'pin' || kind === 'unpin');
  const shown = causes
    .slice(0, MAX_CAUSES)
    .map((cause) =>
      byPin && cause.kind !== 'pin'
        ? cause
        : withAuthor(cause, originOf(cause, target, input), newsSince(cause, last)),
    );
  return { causes: shown, moreCauses: causes.length - shown.length || undefined };
}
