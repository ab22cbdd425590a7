/** Gathers from a cluster all that the controller plans from. What can't be read is an error, never left out. */
import { decodeBundle, type Bundle } from '../api/bundle.ts';
import type { Crd } from '../api/crd.ts';
import type { ConfigStream, DataOutput } from '../api/kinds/config-stream.ts';
import type { KatalystCustomConfig } from '../api/kinds/katalyst.ts';
import type { NodeConfigState } from '../api/kinds/node-config-state.ts';
import * as names from '../api/names.ts';
import type { KubeObject, Resource } from '../api/object.ts';
import type { ControllerRevision } from '../api/packed.ts';
import type { KubeClient } from '../kube/client.ts';
import { isForbidden, isNotServed } from '../kube/errors.ts';
import { isSecret } from '../render/inputs/outputs.ts';
import { sourcesOf } from '../render/inputs/schemas.ts';
import { FILE_SET_TYPE, judgeKccs, targetTypeOf, typeName } from '../resolve/kccs.ts';
import { ofKind, overlaid, type Fleet } from './model/fleet.ts';
import type { Reader } from './reader.ts';

export interface Scope {
  /** The controller's. */
  namespace: string;
  /** The flag that names it, if that isn't `-n`. */
  namespaceFlag?: string;
  /** Spares the targets and sources that only other streams need. */
  stream?: string;
  /** KCCs and ConfigStreams that are about to be applied: what they name is read too. */
  planned?: readonly KubeObject[];
}

const DECLARED = [
  names.NODE_FILE_SETS,
  names.KCCS,
  names.CONFIG_STREAMS,
  names.POLICIES,
  names.CONFIG_BINDINGS,
];

const isAddressable = (name: string | undefined): boolean => name !== undefined && !/^\.{0,2}$|\//.test(name);

/** Undefined where the CRD isn't installed, as ours aren't before a takeover from Katalyst. */
function listIfServed(reader: Reader, resource: Resource): Promise<KubeObject[] | undefined> {
  return reader.list(resource).catch((error: unknown) => {
    if (!isNotServed(error)) throw error;
    return undefined;
  });
}

async function typedTargets(
  reader: Reader,
  kccs: KatalystCustomConfig[],
  isNeeded: (stream: string) => boolean,
): Promise<KubeObject[]> {
  const types = [...new Set(kccs.map((kcc) => typeName(targetTypeOf(kcc))))].filter(isAddressable);
  const found = await Promise.all(types.map((name) => reader.get(names.CRDS, { name })));
  const crds = new Map(found.flatMap((crd) => (crd ? [[crd.metadata.name, crd as Crd] as const] : [])));
  const resources = [...judgeKccs(kccs, { crds })].flatMap(([type, verdicts]) =>
    type === FILE_SET_TYPE || !isNeeded(type)
      ? []
      : (verdicts.find(({ resource }) => resource)?.resource ?? []),
  );
  const targets = await Promise.all(resources.map((resource) => reader.list(resource)));
  return [...crds.values(), ...targets.flat()];
}

async function sourceOf(reader: Reader, from: DataOutput['from']): Promise<KubeObject | undefined> {
  const parts = from.apiVersion.split('/');
  if (isSecret(from) || parts.length > 2 || ![...parts, from.name].every(isAddressable)) return undefined;
  const resource = await reader.find(from.apiVersion, from.kind);
  if (!resource || (resource.namespaced && !isAddressable(from.namespace))) return undefined;
  return reader.get(resource, from);
}

async function readHistory(
  reader: Reader,
  { namespace, namespaceFlag = '-n' }: Scope,
): Promise<KubeObject[]> {
  const ofType = (type: string): { namespace: string; labelSelector: string } => ({
    namespace,
    labelSelector: `${names.TYPE_LABEL} in (${type})`,
  });
  // In the reverse of the order in which the controller writes, so that whatever is named is found.
  const states = ((await listIfServed(reader, names.NODE_CONFIG_STATES)) ?? []) as NodeConfigState[];
  const records = await reader.list(names.CONFIG_MAPS, ofType('record,scope,secret-index'));
  const [revisions, bundles] = await Promise.all([
    reader.list(names.CONTROLLER_REVISIONS, ofType('revision')),
    reader.list(names.CONTROLLER_REVISIONS, { ...ofType('bundle'), metadataOnly: true }),
  ]);
  const delivering = states.some(({ spec }) => spec?.streams?.some(({ bundle }) => bundle));
  if (delivering && records.length + revisions.length + bundles.length === 0) {
    throw new Error(
      `the namespace ${namespace} holds none of the controller's records: name its namespace with ${namespaceFlag}`,
    );
  }
  return [...states, ...records, ...revisions, ...bundles];
}

/** The objects that users wrote, and those that they name. */
export async function readDeclared(
  reader: Reader,
  { stream, planned = [] }: Omit<Scope, 'namespace'>,
): Promise<KubeObject[]> {
  const lists = await Promise.all(DECLARED.map((resource) => listIfServed(reader, resource)));
  if (lists.every((list) => list === undefined)) {
    throw new Error(
      `the cluster at ${reader.client.server} has neither kcc's CRDs nor Katalyst's: ` +
        'install them with kcc manifests, or read files with -f',
    );
  }
  const declared = lists.flatMap((list) => list ?? []);
  const all = [...declared, ...planned];
  const kccs = ofKind<KatalystCustomConfig>(all, names.KCCS);
  const streams = ofKind<ConfigStream>(all, names.CONFIG_STREAMS);
  const needs = streams.flatMap(({ metadata, spec }) => (metadata.name === stream && spec?.dependsOn) || []);
  const isNeeded = (name: string): boolean => (stream ?? name) === name || needs.includes(name);
  const wanted = streams
    .filter(({ metadata }) => isNeeded(metadata.name))
    .flatMap(({ spec }) => sourcesOf(spec));
  const [typed, cncs = [], sources] = await Promise.all([
    typedTargets(reader, kccs, isNeeded),
    kccs.length > 0 ? listIfServed(reader, names.CNCS) : [],
    Promise.all(wanted.map((from) => sourceOf(reader, from))),
  ]);
  return [...declared, ...typed, ...cncs, ...sources.flatMap((source) => source ?? [])];
}

const BUDGETS_UNREAD =
  `you may not list ${names.DISRUPTION_BUDGETS.plural}, so this leaves out freezes, windows and shared budgets: ` +
  'ask for that right';

/** Roles that were written for version 0.1.0 lack this kind, and must go on working. For them this gives nothing. */
function readBudgets(reader: Reader): Promise<KubeObject[] | undefined> {
  return listIfServed(reader, names.DISRUPTION_BUDGETS).then(
    (budgets = []) => budgets,
    (error: unknown) => {
      if (!isForbidden(error)) throw error;
      return undefined;
    },
  );
}

async function fetchBundle(client: KubeClient, namespace: string, name: string): Promise<Bundle | undefined> {
  const stored = await client.get<ControllerRevision>(names.CONTROLLER_REVISIONS, { namespace, name });
  const bundle = stored && decodeBundle(stored);
  return bundle?.ok ? bundle.value : undefined;
}

export async function readCluster(reader: Reader, scope: Scope): Promise<Fleet> {
  const { namespace } = scope;
  try {
    const [nodes, history] = await Promise.all([reader.list(names.NODES), readHistory(reader, scope)]);
    const [declared, budgets] = await Promise.all([readDeclared(reader, scope), readBudgets(reader)]);
    return {
      objects: overlaid(nodes, history, declared, budgets ?? []),
      caveat: budgets ? undefined : BUDGETS_UNREAD,
      now: await reader.now(),
      historyNamespace: namespace,
      storedBundle: (name) => fetchBundle(reader.client, namespace, name),
    };
  } catch (error) {
    if (!isForbidden(error)) throw error;
    const message = `${(error as Error).message}\nThe answer depends on it: ask for that right.`;
    throw new Error(message, { cause: error });
  }
}
