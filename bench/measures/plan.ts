/** Planning from nothing, in this process: how it grows with the fleet, and how often it renders. */
import { CONFIG_STREAMS, NODE_FILE_SETS, POLICIES } from '../../src/api/names.ts';
import { apiVersionOf, type KubeObject, type Resource } from '../../src/api/object.ts';
import { plan } from '../../src/plan/plan.ts';
import { snapshotOf } from '../../src/desired/snapshot.ts';
import type { NodePlan } from '../../src/plan/types.ts';
import { plainNode, range } from '../rig/nodes.ts';
import { inTurns, median, timed } from '../rig/timing.ts';
import type { Outcome } from '../row.ts';

const [TARGETS, POLICY_COUNT, stream] = [200, 50, 'app'];

function objectOf(resource: Resource, name: string, spec: object): KubeObject {
  return { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata: { name }, ...{ spec } };
}

const targetOf = (i: number): KubeObject => {
  const data = { pool: i, mirror: '', ...Object.fromEntries(range(40).map((k) => [`setting${k}`, k])) };
  const config = { files: { 'app.json': { data } } };
  return objectOf(NODE_FILE_SETS, `pool-${i}`, { stream, nodeLabelSelector: `pool=p${i}`, config });
};

const policyOf = (i: number): KubeObject =>
  objectOf(POLICIES, `rack-${i}`, {
    stream,
    targetNodes: { labelSelector: { matchLabels: { rack: `r${i}` } } },
    overriders: { plaintext: [{ operator: 'replace', path: '/files/app.json/data/mirror', value: `m${i}` }] },
  });

/** Each pool lies in two racks, so both fleets have the same 400 distinct inputs. */
function labelsOf(i: number): Record<string, string> {
  return { pool: `p${i % TARGETS}`, rack: `r${(i + (Math.floor(i / TARGETS) % 2)) % POLICY_COUNT}` };
}

/** New objects each time, since the planner remembers work by their identity. */
function fleetOf(nodes: number): KubeObject[] {
  return [
    objectOf(CONFIG_STREAMS, stream, {}),
    ...range(TARGETS).map(targetOf),
    ...range(POLICY_COUNT).map(policyOf),
    ...range(nodes).map((i) => plainNode(i, labelsOf(i))),
  ];
}

function planned(objects: KubeObject[]): NodePlan[] {
  const nodes = [...(plan(snapshotOf(objects), Date.now())[0]?.nodes.values() ?? [])];
  if (!nodes.every(({ rendered }) => rendered?.ok && rendered.policies.length === 1))
    throw new Error('a node was not rendered with its policy');
  return nodes;
}

const planning = (nodes: number) => (): Promise<number> => {
  const objects = fleetOf(nodes);
  return timed(() => planned(objects));
};

export async function measure(): Promise<Outcome> {
  const [large, small] = await inTurns({ warmUps: 2, rounds: 7 }, planning(5000), planning(500));
  // Each render makes a new object, whatever it holds.
  const renders = new Set(planned(fleetOf(5000)).map(({ rendered }) => rendered?.ok && rendered.bundle)).size;
  const inputs = new Set(range(5000).map((i) => JSON.stringify(labelsOf(i)))).size;
  return {
    rows: [
      {
        title: 'plan 5,000 nodes, 200 targets, 50 policies',
        unit: 'ms',
        figure: median(large),
        baseline: { title: '500 nodes', value: median(small) },
        goal: { ratio: 10 },
      },
      {
        title: 'renders in that plan',
        unit: 'renders',
        figure: renders,
        baseline: { title: 'distinct inputs', value: inputs },
        goal: { ratio: 1 },
      },
    ],
  };
}
