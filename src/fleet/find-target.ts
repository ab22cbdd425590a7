/** Finds the target that a `kcc rollout` command names. */
import { CONFIG_MAPS, DEFAULT_NAMESPACE, TYPE_LABEL } from '../api/names.ts';
import { describeRef } from '../api/object.ts';
import { isForbidden } from '../kube/errors.ts';
import type { StreamPlan } from '../plan/types.ts';
import { didYouMean } from '../api/suggest.ts';
import { readCluster } from './read-cluster.ts';
import { planFleet, typeOf, type Found } from './model/fleet.ts';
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

/** `NAME`, `KIND/NAME`, `KIND NAME`, or `KIND/NAMESPACE/NAME` as kcc prints it. */
function parseTarget(words: readonly string[]): Wanted {
  const parts = words.flatMap((word) => word.split('/'));
  const name = parts.at(-1);
  if (!name || parts.length > 3 || parts.includes('')) {
    throw new Error(
      `${JSON.stringify(words.join(' '))} names no target: write NAME or KIND/NAME, like fileset/gpu`,
    );
  }
  return {
    name,
    kind: parts.length > 1 ? parts[0] : undefined,
    namespace: parts.length > 2 ? parts[1] : undefined,
  };
}

function goesBy(stream: StreamPlan, word: string): boolean {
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

export async function findTarget(
  reader: Reader,
  words: readonly string[],
  flags: TargetFlags,
): Promise<Found> {
  const wanted = parseTarget(words);
  const given = flags.namespace;
  const isControllers =
    given !== undefined && !flags.controllerNamespace && (await holdsRecords(reader, given));
  const namespace = flags.controllerNamespace ?? (isControllers ? given : DEFAULT_NAMESPACE);
  const fleet = await readCluster(reader, { namespace, namespaceFlag: '--controller-namespace' });
  const all = planFleet(fleet).streams.flatMap((stream) =>
    stream.targets.map((target) => ({ fleet, stream, target })),
  );
  const within = wanted.namespace ?? (isControllers ? undefined : given);
  return choose(all, { ...wanted, namespace: within }, given ?? reader.client.namespace);
}
