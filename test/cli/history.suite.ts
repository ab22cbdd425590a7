import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { COMPONENT_LABEL, CONFIG_STREAMS, DEFAULT_NAMESPACE, NODES, PODS } from '../../src/api/names.ts';
import { printManifests } from '../../src/install/manifest.ts';
import { eventually } from '../support/eventually.ts';
import { configStream, fileSet, policy } from './objects.ts';

const GPU = { nodeLabelSelector: 'pool=gpu' };
const timeless = (text) => text.replace(/\d{4}-\d\d-\d\dT[\d:]+Z/g, '2030-01-01T00:00:00Z');

export function historySuite(fleet) {
  const { cluster } = fleet;
  const rollout = (...args) => fleet.kcc('rollout', ...args);
  const tune = (level) => policy('past-tune', 'past', { pool: 'gpu' }, 'level', level);

  it('lists a policy as a release, warns that an undo misses it, and pins the release before', async () => {
    const script = 'grep -q 9 "$KCC_STAGE/app.json" || exit 0; seq 900; echo level 9 is too high; exit 1';
    const stream = configStream('past', { rollout: {}, check: { command: ['/bin/sh', '-c', script] } });
    await cluster.apply(stream);
    await eventually(async () =>
      expect(await cluster.client.get(CONFIG_STREAMS, { name: 'past' })).toHaveProperty('status'),
    );
    await fleet.deliver('past', fileSet('past', 'past', { level: 1 }, GPU));
    await fleet.deliver('past', tune(2));
    const bad = tune(9);
    bad.metadata.annotations = { 'kubernetes.io/change-cause': 'ticket 7' };
    // Managers' times are whole seconds.
    const second = Math.floor(Date.now() / 1000);
    await eventually(() => expect(Math.floor(Date.now() / 1000)).toBeGreaterThan(second));
    await cluster.kubectl(
      ['apply', '--server-side', '--force-conflicts', '--field-manager=flux', '-f', '-'],
      {
        input: printManifests([bad]),
      },
    );
    const halted = await rollout('status', 'past', '--timeout', '30s');
    const { nodes } = await fleet.settled('past');
    const failed = [...nodes.values()].find(({ phase }) => phase === 'failed').state.name;

    const [list, one, status, explain, undo, early] = await Promise.all([
      rollout('history', 'past', '--releases'),
      rollout('history', 'past', '--release', '3'),
      fleet.kcc('status', 'past'),
      fleet.kcc('explain', failed, '--stream', 'past'),
      rollout('undo', 'past'),
      rollout('pin', 'past', '--to-time', '2d'),
    ]);
    expect(list.stdout).toMatch(
      / 2 .*Complete +2 +policy past-tune added, by .*\n +3 .*Halted +0 +policy past-tune, by flux: ticket 7\n$/,
    );
    expect(one.stdout).toMatch(/^- +value: 2\n\+ +value: 9$/m);
    for (const text of [halted.stderr, one.stdout, status.stdout, explain.stdout]) {
      expect(text).toMatch(/\n +900\n +level 9 is too high\n/);
      expect(text).not.toContain('\\n');
    }
    expect(undo.stderr).toContain('kcc rollout pin NodeFileSet/past --to-release 2');
    expect(early).toMatchObject({ code: 2, stderr: expect.stringContaining('the nearest is 1, of') });

    expect((await rollout('pin', 'past', '--to-release', '1')).stdout).toContain('pinned to release 1');
    await fleet.settled('past');
    expect(fleet.levels('past').slice(0, 2)).toEqual([1, 1]);
    const { stdout } = await fleet.kcc('history', failed, '--stream', 'past', '--since', '1h');
    await expect(timeless(stdout)).toMatchFileSnapshot('golden/node-history.txt');
    await cluster.kubectl(['delete', 'nodeoverridepolicy', 'past-tune']);
  });

  it('names the nearest node, and the right way to write a time', async () => {
    const [node, time] = await Promise.all([
      fleet.kcc('history', 'n11'),
      fleet.kcc('history', 'n1', '--since', 'noon'),
    ]);
    expect(node).toMatchObject({ code: 2, stderr: expect.stringContaining('did you mean "n1"?') });
    expect(time).toMatchObject({ code: 2, stderr: expect.stringContaining('an age such as 2h') });
  });

  it('pauses several targets and a stream, or none if one is unknown, and status shows that', async () => {
    const pools = ['gpu', 'web'].map((pool) =>
      fileSet(`many-${pool}`, 'many', {}, { nodeLabelSelector: `pool=${pool}` }),
    );
    await fleet.deliver('many', configStream('many', { rollout: {} }), ...pools);
    expect(await rollout('pause', 'many-gpu', 'many-wep')).toMatchObject({ code: 2, stdout: '' });
    expect((await rollout('pause', 'many-gpu', 'fileset/many-web', 'configstream/many')).stdout).toBe(
      'NodeFileSet/many-gpu paused\nNodeFileSet/many-web paused\nConfigStream/many paused\n',
    );
    const { stdout } = await fleet.kcc('status', 'many');
    expect(stdout.match(/ Paused$/gm)).toHaveLength(3);
    expect(stdout).toContain('many: paused until `kcc rollout resume configstream/many`');
    const resumed = await Promise.all([
      rollout('resume', 'fileset', 'many-gpu', 'many-web'),
      rollout('resume', 'configstream', 'many'),
    ]);
    expect(resumed.map(({ stdout }) => stdout.match(/resumed/g).length)).toEqual([2, 1]);
    expect((await cluster.client.get(CONFIG_STREAMS, { name: 'many' })).spec.rollout.paused).toBeUndefined();
  });

  it('status shows drift and a Node that is not Ready, and explain says how to inspect the node', async () => {
    await fleet.deliver(
      'truth',
      configStream('truth', { driftPolicy: 'Report' }),
      fileSet('truth', 'truth', { level: 1 }),
    );
    const root = join(fleet.root, 'n1');
    writeFileSync(join(root, 'config/truth/app.json'), 'by hand\n');
    await fleet.deliver('truth', configStream('truth', { driftPolicy: 'Report', deletionPolicy: 'Keep' }));
    const setReady = (status) =>
      cluster.client.patch(
        NODES,
        { name: 'n5' },
        { status: { conditions: [{ type: 'Ready', status }] } },
        { subresource: 'status' },
      );
    const metadata = {
      name: 'kcc-agent-x',
      namespace: DEFAULT_NAMESPACE,
      labels: { [COMPONENT_LABEL]: 'agent' },
    };
    const containers = [
      { name: 'agent', image: 'kcc', args: ['agent', '--host-root=/host', '--root', '/my kcc'] },
    ];
    await cluster.client.create(PODS, {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata,
      spec: { nodeName: 'n1', containers },
    });
    await setReady('False');
    try {
      await eventually(async () =>
        expect((await fleet.kcc('status', 'truth')).stdout).toMatch(
          /^truth +5\/5.* Drifted$.*^truth: Drifted on 1 node \(n1\).*^truth: 1 node \(n5\) not Ready$/ms,
        ),
      );
    } finally {
      await setReady('True');
    }
    const [{ inspect }, inspected] = await Promise.all([
      fleet.json('explain', 'n1', '--stream', 'truth'),
      fleet.kcc('inspect', '--root', root, '--stream', 'truth'),
    ]);
    expect(inspect).toBe(
      "kubectl -n kcc-system exec kcc-agent-x -- node /opt/kcc/kcc.js inspect --host-root=/host '--root=/my kcc' --stream=truth",
    );
    expect(inspected.stdout).toMatch(/differs .*app\.json\n.*\+by hand$/ms);
  });

  it('the API server and the commands name a file whose name is refused', async () => {
    const target = fileSet('getty', 'getty', {});
    target.spec.config.files['getty@.service'] = { content: '' };
    await expect(cluster.apply(target)).rejects.toThrow('rename "getty@.service"');
    expect((await fleet.diff([target])).stderr).toContain('rename "getty@.service"');
  });
}
