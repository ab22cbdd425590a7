/** Cuts one stream's share out of a snapshot. */
import type { Crd, StructuralSchema } from '../api/crd.ts';
import { compareUtf8 } from '../api/go-json.ts';
import type { ConfigStream } from '../api/kinds/config-stream.ts';
import type { TargetType } from '../api/kinds/katalyst.ts';
import type { TargetObject } from '../api/kinds/target.ts';
import { CRDS, NODE_FILE_SETS, STREAM_ANNOTATION } from '../api/names.ts';
import { describeRef, refOf, type KubeObject, type ObjectRef } from '../api/object.ts';
import { streamRef } from '../render/fault.ts';
import { FILE_SET_TYPE, judgeKccs, typeOfResource, type KccVerdict } from '../resolve/kccs.ts';
import type { KeyList } from '../resolve/validity.ts';
import { configSchemaOf } from '../schema/config-schema.ts';
import type { Memo } from './memo.ts';
import { readRecords, type Records } from './releases/policy-history.ts';
import { StreamSecrets } from './secrets/states.ts';
import type { Snapshot } from './snapshot.ts';
import { decodeRevision, type Revision } from './targets/revisions.ts';

export interface StreamInput extends Records {
  name: string;
  snapshot: Snapshot;
  typed: boolean;
  /** Unknown while a typed stream has no KCC. */
  type?: TargetType;
  /** The schema of a typed target's config. */
  schema?: StructuralSchema;
  keyList?: KeyList;
  keepsHistory: boolean;
  /** What is wrong with the stream's KCC. It holds every node. */
  kccProblem?: { by: ObjectRef; message: string };
  /** The KCC or the CRD is being deleted, or is gone: targets that go with it leave their files behind. */
  leaving: boolean;
  targets: readonly TargetObject[];
  configStream?: ConfigStream;
  revisions: readonly Revision[];
  secrets: StreamSecrets;
}

/** A NodeFileSet's stream is a DNS label, and a typed stream's name holds a dot. */
function isTyped(stream: string): boolean {
  return stream.includes('.');
}

export function typeNameOf(stream: string): string {
  return isTyped(stream) ? stream : FILE_SET_TYPE;
}

export function streamOfTarget(type: string, target: TargetObject): string {
  const stream = target.spec?.stream;
  return type === FILE_SET_TYPE && typeof stream === 'string' ? stream : type;
}

export function storedStream({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[STREAM_ANNOTATION];
}

/** Whether the stream's deletionPolicy is Keep now. The bundle that a node has may be older than that. */
export function keepsFiles({ configStream }: StreamInput): boolean {
  return configStream?.spec?.deletionPolicy === 'Keep';
}

/** Every stream that has a target, a KCC, a ConfigStream or a record. */
export function streamNames(snapshot: Snapshot): string[] {
  const names = new Set([
    ...[...snapshot.targets].flatMap(([type, targets]) =>
      targets.map((target) => streamOfTarget(type, target)),
    ),
    ...judgeKccs(snapshot.kccs, snapshot).keys(),
    ...snapshot.configStreams.keys(),
    ...(snapshot.history?.records.flatMap((record) => storedStream(record) ?? []) ?? []),
  ]);
  names.delete(FILE_SET_TYPE);
  return [...names].sort(compareUtf8);
}

function kccProblemOf(
  name: string,
  verdicts: readonly KccVerdict[],
  { configStreams }: Snapshot,
): StreamInput['kccProblem'] {
  if (verdicts.length === 0 && isTyped(name)) {
    const by = configStreams.has(name) ? streamRef(name) : { kind: CRDS.kind, name };
    return { by, message: `no KatalystCustomConfig registers ${name}: create one` };
  }
  const faulty = verdicts.find(
    ({ kcc, problem }, i) => problem && (i === 0 || !kcc.metadata.deletionTimestamp),
  );
  if (!faulty?.problem) return undefined;
  const by = refOf(faulty.kcc);
  return { by, message: `${describeRef(by)} is invalid: ${faulty.problem.message}` };
}

function isLeaving(typed: boolean, verdict: KccVerdict | undefined, crd: Crd | undefined): boolean {
  if (crd?.metadata.deletionTimestamp) return true;
  return typed && (!crd || !verdict || verdict.kcc.metadata.deletionTimestamp !== undefined);
}

export function streamInputOf(snapshot: Snapshot, name: string, memo: Memo): StreamInput {
  const [typed, typeName] = [isTyped(name), typeNameOf(name)];
  const verdicts = judgeKccs(snapshot.kccs, snapshot).get(typeName) ?? [];
  const [inCharge] = verdicts;
  const crd = snapshot.crds.get(typeName);
  const { records = [], revisions = [] } = snapshot.history ?? {};
  const isOurs = (object: KubeObject): boolean => storedStream(object) === name;
  return {
    name,
    snapshot,
    typed,
    type: typed ? inCharge?.type : typeOfResource(NODE_FILE_SETS),
    schema: typed && crd && inCharge ? configSchemaOf(crd, inCharge.type.version) : undefined,
    keyList: inCharge && {
      owner: describeRef(refOf(inCharge.kcc)),
      allowed: inCharge.kcc.spec?.nodeLabelSelectorAllowedKeyList ?? [],
    },
    keepsHistory: !inCharge || inCharge.kcc.spec?.disableRevisionHistory === false,
    kccProblem: kccProblemOf(name, verdicts, snapshot),
    leaving: isLeaving(typed, inCharge, crd),
    targets: (snapshot.targets.get(typeName) ?? []).filter(
      (target) => streamOfTarget(typeName, target) === name,
    ),
    configStream: snapshot.configStreams.get(name),
    secrets: new StreamSecrets(name, snapshot.secretOf),
    ...readRecords(records.filter(isOurs), memo),
    revisions: revisions
      .filter(isOurs)
      .map(memo.stepEach('revision', decodeRevision))
      .filter((one) => one !== undefined),
  };
}
