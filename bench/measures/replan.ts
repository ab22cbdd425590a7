/** Planning again after one node's report, in the middle of a rollout. It runs in this process, on objects in memory. */
import { FEATURES } from '../../src/api/features.ts';
import type { NodeConfigState } from '../../src/api/kinds/node-config-state.ts';
import { CONFIG_STREAMS, DEFAULT_NAMESPACE, NODE_CONFIG_STATES } from '../../src/api/names.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { ControllerRevision } from '../../src/api/packed.ts';
import { stateSlimmer } from '../../src/controller/watch/slim.ts';
import { Memo } from '../../src/desired/memo.ts';
import { encodePolicyRecord, encodeRecord, type RecordObject } from '../../src/desired/releases/record.ts';
import { snapshotOf, type Snapshot } from '../../src/desired/snapshot.ts';
import { encodeRevision } from '../../src/desired/targets/revisions.ts';
import { planStream } from '../../src/plan/plan.ts';
import { recordWritesOf } from '../../src/plan/retention.ts';
import type { StreamPlan } from '../../src/plan/types.ts';
import { FILE, fileSetOf, objectOf, policyFor } from '../rig/file-set.ts';
import { nodeName, plainNode, range } from '../rig/nodes.ts';
import { inTurns, median, timed } from '../rig/timing.ts';
import type { Outcome } from '../row.ts';

const STREAM = 'app';
const AGENT = { agent: { features: FEATURES }, observedGeneration: 0 };

/** A fleet with a template for each node, and a policy for every hundredth. */
class Fleet {
  readonly #nodes: Snapshot['nodes'];
  readonly #memo = new Memo();
  readonly #states = new Map<string, NodeConfigState>();
  readonly #slim = stateSlimmer();
  readonly #records = new Map<string, RecordObject>();
  readonly #revisions = new Map<string, ControllerRevision>();
  #declared = snapshotOf([]);
  #now = Date.now();
  /** The nodes that were given a bundle, and have yet to report on it. */
  readonly moving: string[] = [];

  constructor(size: number) {
    this.#nodes = snapshotOf(range(size).map((i) => plainNode(i))).nodes;
    for (const name of this.#nodes.keys())
      this.#cache({ ...objectOf(NODE_CONFIG_STATES, name, {}), status: AGENT });
  }

  /** As in the controller's cache, a NodeConfigState has come as JSON and been cut down. It shares nothing with a plan. */
  #cache(state: NodeConfigState): void {
    const { name } = state.metadata;
    const received = JSON.parse(JSON.stringify(state)) as NodeConfigState;
    this.#states.set(name, this.#slim(received, this.#states.get(name)));
  }

  edit(version: number): void {
    const files = { [FILE]: { template: true, content: `version ${version} for \${{ node.name }}` } };
    this.#declared = snapshotOf([
      objectOf(CONFIG_STREAMS, STREAM, { rollout: { maxUnavailable: '10%' } }),
      fileSetOf(STREAM, STREAM, '', { config: { files } }),
      ...range(this.#nodes.size / 100).map((i) => policyFor(nodeName(100 * i), STREAM, 'tuned')),
    ]);
  }

  plan(): StreamPlan {
    const history = {
      stateOf: (node: string) => this.#states.get(node),
      cncOf: () => undefined,
      records: [...this.#records.values()],
      revisions: [...this.#revisions.values()],
      hasBundle: () => true,
    };
    return planStream({ ...this.#declared, nodes: this.#nodes, history }, STREAM, this.#now, this.#memo);
  }

  carryOut(plan: StreamPlan): void {
    const { targets, policies } = recordWritesOf(plan);
    const store = <T extends KubeObject>(objects: Map<string, T>, object: T): unknown =>
      objects.set(object.metadata.name, object);
    for (const { record, format } of targets)
      store(this.#records, encodeRecord(record, DEFAULT_NAMESPACE, format));
    for (const record of policies) store(this.#records, encodePolicyRecord(record, DEFAULT_NAMESPACE));
    for (const revision of plan.targets.flatMap(({ revisions }) => revisions))
      if (!plan.input.revisions.includes(revision))
        store(this.#revisions, encodeRevision(revision, DEFAULT_NAMESPACE));
    for (const [name, { move, state }] of plan.nodes) {
      if (!move?.entry) continue;
      const spec = { streams: [move.entry] };
      this.#cache({
        ...objectOf(NODE_CONFIG_STATES, name, spec),
        status: this.#states.get(name)?.status,
      });
      if (move.entry.bundle !== state.entry?.bundle) this.moving.push(name);
    }
  }

  /** The node that has been moving for longest reports that it has loaded its bundle. */
  report(): void {
    const state = this.#states.get(this.moving.shift() ?? '');
    if (!state) throw new Error('no node is moving');
    const streams = (state.spec?.streams ?? []).map(
      ({ name, bundle, attempt, hash }) =>
        ({ name, bundle, attempt, phase: 'Ready', writtenHash: hash, loadedHash: hash }) as const,
    );
    this.#cache({ ...state, status: { ...AGENT, streams } });
  }

  /** Lets waves of nodes move and report, until `share` of them have. */
  rollOut(share: number): void {
    for (let [loaded, waves] = [0, 0]; loaded < share * this.#nodes.size; this.#now += 1000) {
      if (++waves > 1000) throw new Error('the rollout is stuck');
      this.carryOut(this.plan());
      for (; this.moving.length > 0; loaded++) this.report();
    }
    this.carryOut(this.plan());
  }
}

function replanning(size: number): () => Promise<number> {
  const fleet = new Fleet(size);
  fleet.edit(1);
  fleet.rollOut(1);
  fleet.edit(2);
  fleet.rollOut(0.4);
  return async () => {
    fleet.report();
    const plans: StreamPlan[] = [];
    const ms = await timed(() => plans.push(fleet.plan()));
    for (const plan of plans) {
      const serving = plan.targets[0]?.serving;
      if (!serving?.stable || serving.stable === serving.current) throw new Error('no rollout is under way');
      fleet.carryOut(plan);
    }
    return ms;
  };
}

export async function measure(): Promise<Outcome> {
  const [large, small] = await inTurns({ warmUps: 10, rounds: 51 }, replanning(5000), replanning(500));
  const title = "replan after one node's report, 5,000 nodes in mid-rollout";
  const baseline = { title: '500 nodes', value: median(small) };
  return { rows: [{ title, unit: 'ms', figure: median(large), baseline, goal: { ratio: 11 } }] };
}
