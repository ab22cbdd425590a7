/** The names of a fleet's nodes, streams or targets, for completion. It plans nothing, so it is quick. */
import { groupBy } from '../api/maps.ts';
import { NODES } from '../api/names.ts';
import { describeRef, refOf, type KubeObject } from '../api/object.ts';
import { snapshotOf } from '../desired/snapshot.ts';
import { streamNames } from '../desired/stream-input.ts';
import { loadManifests } from '../manifests/read.ts';
import { ofKind } from './model/fleet.ts';
import { readDeclared } from './read-cluster.ts';
import type { Reader } from './reader.ts';

export type NameKind = 'nodes' | 'streams' | 'targets';

export interface NameQuery {
  kind: NameKind;
  /** Asks for `KIND/NAME`. */
  qualified: boolean;
}

function nodeNames(nodes: readonly KubeObject[], { qualified }: NameQuery): string[] {
  return nodes.map(({ metadata }) => (qualified ? 'node/' : '') + metadata.name).sort();
}

function declaredNames(objects: readonly KubeObject[], { kind, qualified }: NameQuery): string[] {
  const snapshot = snapshotOf(objects);
  if (kind === 'streams') return streamNames(snapshot);
  const refs = [...snapshot.targets.values()].flat().map(refOf);
  const namesakes = groupBy(refs, ({ name }) => name);
  return refs
    .flatMap((ref) => {
      if (!qualified) return namesakes.get(ref.name)?.length === 1 ? ref.name : describeRef(ref);
      const full = describeRef(ref);
      return [full, full.toLowerCase(), ...(ref.kind === 'NodeFileSet' ? [`fileset/${ref.name}`] : [])];
    })
    .sort();
}

/** An object with a mistake is passed over, and the others count. */
export async function namesInFiles(paths: string[], query: NameQuery): Promise<string[]> {
  const { objects } = await loadManifests(paths);
  if (query.kind !== 'nodes') return declaredNames(objects, query);
  return nodeNames(ofKind(objects, NODES), query);
}

export async function namesInCluster(reader: Reader, query: NameQuery): Promise<string[]> {
  if (query.kind === 'nodes') return nodeNames(await reader.list(NODES, { metadataOnly: true }), query);
  return declaredNames(await readDeclared(reader, {}), query);
}
