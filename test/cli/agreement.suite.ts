/** What the commands say, beside what the agents then write. */
import { expect, it } from 'vitest';
import { DEFAULT_NAMESPACE } from '../../src/api/names.ts';
import { compare } from '../../src/views/diff/compare.ts';
import { planSettled } from '../../src/views/diff/settle.ts';
import { againstCluster } from '../../src/fleet/diff-sides.ts';
import { explanationOf } from '../../src/views/explain.ts';
import { readUnchecked } from '../../src/fleet/read-files.ts';
import { readerOf } from '../../src/fleet/reader.ts';
import { seededRandom } from '../support/random.ts';
import { NODES } from './live-fleet.ts';
import { canary, configStream, fileSet, folderOf, policy } from './objects.ts';

/** Seed 5 has nodes that follow a release only once it is stable. */
const SEEDS = Array.from({ length: Number(process.env.KCC_SEEDS ?? 3) }, (_, i) => i + 4);
const STEPS = 8;

/** Each edit changes files or gates alone, so that a node's bundle changes just when its content hash does. */
function randomEdit(random, stream) {
  const gate = () => random.pick([{}, {}, {}, canary(1), canary('50%'), { paused: true }]);
  const target = (name, spec) => {
    const data = { level: random.int(1, 3), ...(random.chance(0.3) && { zone: '${{ node.labels.zone }}' }) };
    return fileSet(`${stream}-${name}`, stream, data, spec, { template: true });
  };
  const labels = random.pick([{ zone: 'a' }, { zone: 'b' }, { pool: 'web' }]);
  return random.pick([
    () => target('base', gate()),
    () => target('base', gate()),
    () =>
      target('pool', {
        nodeLabelSelector: `pool=${random.pick(['gpu', 'web', 'none'])}`,
        priority: 1,
        ...gate(),
      }),
    () => target('zone', { nodeLabelSelector: `zone=${random.pick(['a', 'b'])}`, priority: 2, ...gate() }),
    () => target('named', { ephemeralSelector: { nodeNames: [random.pick(NODES)], lastDuration: '1h' } }),
    () => policy(`${stream}-extra`, stream, labels, 'extra', random.int(1, 2)),
    () => policy(`${stream}-zone`, stream, labels, 'zone', 'x', 'replace'),
    () =>
      configStream(
        stream,
        random.pick([
          { driftPolicy: 'Repair' },
          { rollout: { maxUnavailable: 2 } },
          { rollout: { paused: true } },
        ]),
      ),
  ])();
}

/** `kcc diff` without the cost of a process for each step. */
async function diffOf(client, edit) {
  const reading = await readUnchecked([folderOf(edit)], console.warn);
  const { before, after } = await againstCluster(
    readerOf(client),
    reading,
    { namespace: DEFAULT_NAMESPACE },
    console.warn,
  );
  return compare(planSettled(before), planSettled(after), before);
}

export function agreementSuite(fleet) {
  it.each(SEEDS)(
    "explain's hash is the one on disk, and diff names the nodes that then change (seed %i)",
    async (seed) => {
      const [random, stream] = [seededRandom(seed), `random-${seed}`];
      const onDisk = () => NODES.map((node) => fleet.read(node, stream, '.hash'));
      await fleet.deliver(stream, configStream(stream), fileSet(`${stream}-base`, stream, { level: 0 }));
      let changes = 0;
      for (let step = 0; step < STEPS; step++) {
        const [edit, before] = [randomEdit(random, stream), onDisk()];
        const { groups } = await diffOf(fleet.cluster.client, edit);
        const plan = await fleet.deliver(stream, edit);
        const changed = NODES.filter((_, i) => onDisk()[i] !== before[i]);
        const context = `step ${step}: ${JSON.stringify(edit)}`;
        expect(groups.flatMap(({ nodes }) => nodes).sort(), context).toEqual(changed);

        expect(
          NODES.map((node) => explanationOf(plan, plan.nodes.get(node), false).hash),
          context,
        ).toEqual(onDisk());
        changes += changed.length;
      }
      const node = random.pick(NODES);
      const { streams } = await fleet.json('explain', node);
      expect(streams.map(({ hash }) => hash)).toEqual(
        streams.map(({ name }) => fleet.read(node, name, '.hash')),
      );
      expect(changes).toBeGreaterThan(0);
    },
  );
}
