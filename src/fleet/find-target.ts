/** Finds the targets and ConfigStreams that a `kcc rollout` command names. */
import { CONFIG_MAPS, DEFAULT_NAMESPACE, TYPE_LABEL } from '../api/names.ts';
import { describeRef } from '../api/object.ts';
import { didYouMean } from '../api/suggest.ts';
import { isForbidden } from '../kube/errors.ts';
import type { StreamPlan } from '../plan/types.ts';
import { planFleet, typeOf, type Fleet, type Found } from './model/fleet.ts';
import { readCluster } from './read-cluster.ts';
import type { Reader } from './reader.ts';

export interface TargetFlags {
  /** The target's, as with kubectl, or the controller's, as with the other commands. */
  namespace?: string;
  controllerNamespace?: string;
}

interface Wanted {
  kind?: string;
  namespace?: string;
  name: string;
}

/** A target or, without one, a stream's ConfigStream. */
export type Named = Found | (Omit<Found, 'target'> & { target?: undefined });

const STREAM_KIND = /^configstreams?(\.(v1alpha1\.)?nodeconfig\.dev)?$/i;
const FILE_SET_KIND = /^(node)?filesets?$/i;

/** `NAME`, `KIND/NAME`, or `KIND/NAMESPACE/NAME` as kcc prints it. */
function parseTarget(word: string): Wanted {
  const parts = word.split('/');
  const name = parts.at(-1);
  if (!name || parts.length > 3 || parts.includes('')) {
    throw new Error(`${JSON.stringify(word)} names no target: write NAME or KIND/NAME, like fileset/gpu`);
  }
  return {
    name,
    kind: parts.length > 1 ? parts[0] : undefined,
    namespace: parts.length > 2 ? parts[1] : undefined,
  };
}

function goesBy(stream: StreamPlan, word: string): boolean {
  if (stream.input.typed && !(stream.input.type && stream.input.snapshot.crds.has(stream.name))) return false;
  const { resource, crd } = typeOf(stream);
  const { kind, plural, version, group } = resource;
  const others = crd
    ? [crd.spec.names.singular ?? kind, ...(crd.spec.names.shortNames ?? [])]
    : ['fileset', 'filesets'];
  const names = [kind, plural, ...others].flatMap((name) => [
    name,
    `${name}.${group}`,
    `${name}.${version}.${group}`,
  ]);
  return names.some((name) => name.toLowerCase() === word.toLowerCase());
}

async function holdsRecords({ client }: Reader, namespace: string): Promise<boolean> {
  const selection = { namespace, labelSelector: `${TYPE_LABEL}=record`, metadataOnly: true };
  try {
    return (await client.list(CONFIG_MAPS, selection)).length > 0;
  } catch (error) {
    if (isForbidden(error)) return false;
    throw error;
  }
}

function choose(all: readonly Found[], wanted: Wanted, preferred: string): Found {
  const { kind, name, namespace } = wanted;
  const peers = all.filter(({ stream }) => kind === undefined || goesBy(stream, kind));
  const namesakes = peers.filter(({ target }) => target.ref.name === name);
  const fitting = namesakes.filter(
    ({ target: { ref } }) => !namespace || (ref.namespace ?? namespace) === namespace,
  );
  const oneKind = new Set(fitting.map(({ stream }) => stream)).size === 1;
  const [only, ...others] = fitting;
  const found =
    others.length === 0 ? only : fitting.find(({ target }) => oneKind && target.ref.namespace === preferred);
  if (found) return found;
  const list = (some: readonly Found[]): string =>
    some.map(({ target }) => describeRef(target.ref)).join(', ');
  if (only) throw new Error(`several targets are named ${name}: write one of ${list(fitting)}`);
  if (namesakes.length > 0)
    throw new Error(`${name} is not in the namespace ${namespace}: there is ${list(namesakes)}`);
  const hint =
    didYouMean(
      name,
      peers.map(({ target }) => target.ref.name),
    ) || ': kcc status lists them';
  throw new Error(`there is no target ${kind ? `${kind}/` : ''}${name}${hint}`);
}

function chooseStream(fleet: Fleet, streams: readonly StreamPlan[], name: string): Named {
  const declared = streams.filter(({ input }) => input.configStream);
  const stream = declared.find((one) => one.name === name);
  if (stream) return { fleet, stream };
  const hint = didYouMean(
    name,
    declared.map((one) => one.name),
  );
  throw new Error(`there is no ConfigStream/${name}${hint}`);
}

/** As in kubectl, a first word that is a kind goes for all the others. It finds all of them, or throws. */
export async function findNamed(
  reader: Reader,
  words: readonly string[],
  flags: TargetFlags,
): Promise<Named[]> {
  words.forEach(parseTarget);
  const given = flags.namespace;
  const isControllers =
    given !== undefined && !flags.controllerNamespace && (await holdsRecords(reader, given));
  const namespace = flags.controllerNamespace ?? (isControllers ? given : DEFAULT_NAMESPACE);
  const fleet = await readCluster(reader, { namespace, namespaceFlag: '--controller-namespace' });
  const { streams } = planFleet(fleet);
  const all = streams.flatMap((stream) => stream.targets.map((target) => ({ fleet, stream, target })));

  const [first = '', ...rest] = words;
  const isKind =
    STREAM_KIND.test(first) || FILE_SET_KIND.test(first) || streams.some((one) => goesBy(one, first));
  const named = (isKind && rest.length > 0 ? rest.map((word) => `${first}/${word}`) : words)
    .map(parseTarget)
    .map((wanted): Named => {
      if (STREAM_KIND.test(wanted.kind ?? '')) return chooseStream(fleet, streams, wanted.name);
      const within = wanted.namespace ?? (isControllers ? undefined : given);
      return choose(all, { ...wanted, namespace: within }, given ?? reader.client.namespace);
    });
  return [...new Map(named.map((one) => [one.target ?? one.stream, one])).values()];
}
