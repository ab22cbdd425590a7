/** Keeps one CustomNodeConfig per Node, which tells Katalyst's agents the node's winner in each typed stream. */
import { compareUtf8 } from '../../api/go-json.ts';
import { jsonEqual } from '../../api/json.ts';
import type { CncEntry, CustomNodeConfig } from '../../api/kinds/katalyst.ts';
import { CNCS, GROUP } from '../../api/names.ts';
import type { FleetNode } from '../../api/node.ts';
import { apiVersionOf } from '../../api/object.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { typeName } from '../../resolve/kccs.ts';
import { queueOf, type Context } from '../context.ts';
import { ownerOf } from '../deliver/node-states.ts';
import type { Streams } from '../deliver/streams.ts';
import { patchCached } from '../status/object-writes.ts';
import type { TypeWatches } from '../watch/target-types.ts';

/** Katalyst's other controllers use CustomNodeConfigs too, so only those that we made go with the last KCC. */
const MADE_BY = `${GROUP}/created-by`;

const entriesOf = (cnc: CustomNodeConfig | undefined): CncEntry[] =>
  cnc?.status?.katalystCustomConfigList ?? [];

function sorted(entries: readonly CncEntry[]): CncEntry[] {
  const key = ({ configType: { group, version, resource } }: CncEntry): string =>
    `${group}/${version}/${resource}`;
  return entries.toSorted((a, b) => compareUtf8(key(a), key(b)));
}

/** It follows the node's entry, and so its canary and its budget. What can't be worked out stays as it is. */
function entryAfter(
  { input, nodes }: StreamPlan,
  name: string,
  before: CncEntry | undefined,
): CncEntry | undefined {
  const node = nodes.get(name);
  if (!node || !input.type || node.phase === 'held' || input.kccProblem) return before;
  const { stored: entry } = node.state;
  if (!node.winner || entry?.remove) return undefined;
  if (!entry?.source) return before;
  const { name: configName, namespace: configNamespace = '', configHash: hash } = entry.source;
  return { configType: input.type, configName, configNamespace, hash };
}

export class CncReconciler {
  readonly queue: WorkQueue;
  readonly #context: Context;
  readonly #streams: Streams;
  readonly #types: TypeWatches;

  constructor(context: Context, streams: Streams, types: TypeWatches) {
    this.#context = context;
    this.#streams = streams;
    this.#types = types;
    this.queue = queueOf(context, 'customnodeconfig', (name) => this.#reconcile(name), 16);
    streams.subscribe((plan) => {
      for (const name of this.lagging(plan)) {
        this.queue.add(name, { urgent: plan.nodes.get(name)?.state.entry?.source?.ephemeral });
      }
    });
  }

  /** The nodes whose CustomNodeConfig has yet to follow a plan. */
  lagging(plan: StreamPlan): string[] {
    const { cncs } = this.#context.caches;
    if (!plan.input.typed || !cncs.synced) return [];
    return [...plan.nodes.keys()].filter((name) => {
      const before = entriesOf(cncs.get(name)).find(({ configType }) => typeName(configType) === plan.name);
      return !jsonEqual(before, entryAfter(plan, name, before));
    });
  }

  async #reconcile(name: string): Promise<void> {
    const { caches } = this.#context;
    if (caches.problem !== undefined || !caches.cncs.synced) return;
    const [node, cnc] = [caches.nodes.get(name), caches.cncs.get(name)];
    if (node && this.#types.kccs.length > 0) {
      await this.#writeMetadata(node, cnc);
      return this.#writeEntries(name);
    }
    const unused = cnc?.metadata.annotations?.[MADE_BY] && !cnc.status?.serviceProfileConfigList?.length;
    if (cnc && (!node || unused)) await caches.cncs.delete({ name }, { uid: cnc.metadata.uid });
  }

  async #writeMetadata(node: FleetNode, cnc: CustomNodeConfig | undefined): Promise<void> {
    const { caches } = this.#context;
    const { name, labels } = node.facts;
    const ownerReferences = [{ ...ownerOf(node), controller: true }];
    if (!cnc) {
      const metadata = { name, labels, annotations: { [MADE_BY]: 'kcc' }, ownerReferences };
      const object = { apiVersion: apiVersionOf(CNCS), kind: CNCS.kind, metadata, spec: {} };
      await caches.cncs.create(object);
      return;
    }
    const owned = cnc.metadata.ownerReferences?.some(({ uid }) => uid === node.uid);
    if (owned && jsonEqual(cnc.metadata.labels ?? {}, labels)) return;
    const dropped = Object.fromEntries(Object.keys(cnc.metadata.labels ?? {}).map((key) => [key, null]));
    const metadata = {
      labels: { ...dropped, ...labels },
      ownerReferences: owned ? undefined : ownerReferences,
    };
    await patchCached(caches.cncs, cnc.metadata, { metadata });
  }

  async #writeEntries(name: string): Promise<void> {
    const { cncs } = this.#context.caches;
    const cnc = cncs.get(name);
    const byType = new Map<string, CncEntry | undefined>(
      entriesOf(cnc).map((entry) => [typeName(entry.configType), entry]),
    );
    for (const stream of this.#streams.names) {
      const plan = this.#streams.planOf(stream);
      if (plan?.input.typed) byType.set(stream, entryAfter(plan, name, byType.get(stream)));
    }
    const entries = sorted([...byType.values()].filter((entry) => entry !== undefined));
    if (!cnc || jsonEqual(entries, sorted(entriesOf(cnc)))) return;
    const status = { katalystCustomConfigList: entries.length > 0 ? entries : null };
    await patchCached(cncs, cnc.metadata, { status }, 'status');
  }
}
