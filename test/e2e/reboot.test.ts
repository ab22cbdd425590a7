/** The recipe that reboots, on nodes that run a workload. The agents' commands reach only their own test nodes. */
import { existsSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { cordonedNodes, MIN_AVAILABLE, observe, startWorkload } from './guarded-workload.ts';
import { apply, conditionOf, expectWorking, install, recipe, rescuesOn, rollOut } from './printed.ts';
import { soon } from './rig/programs.ts';
import { ID_FILE } from './rig/root.ts';
import { describeNodes, useRig } from './rig/suite.ts';

const limits = () => recipe('A change that needs a reboot');

describeNodes('a change that needs a reboot', () => {
  const rig = useRig();
  const onEach = (act) => Promise.all(rig.nodes.map(act));
  const uncordoned = () => soon(async () => expect(await cordonedNodes(rig)).toEqual([]));

  beforeAll(async () => {
    await install(rig, limits().flags);
    await startWorkload(rig);
    // An agent enters the namespaces of its process 1, which must be the test node's.
    await onEach(async (node) => {
      const agent = (await node.run('pgrep', '--full', '^node /opt/kcc/kcc.js agent')).trim();
      const enter = [
        'nsenter',
        `--target=${agent}`,
        '--mount',
        '--pid',
        '/bin/nsenter',
        '-t1',
        '-m',
        '-p',
        '--',
      ];
      expect(await node.run(...enter, 'cat', ID_FILE)).toBe(node.id);
    });
  });

  it('reaches one node if it breaks the boot, and is rescued there with one more reboot', async () => {
    const bad = limits();
    const [{ path, data }] = Object.values(bad.files);
    // Too little address space for containerd and the kubelet.
    data.Manager.DefaultLimitAS = '300M';
    // A rescue waits for these timeouts.
    bad.stream.spec.onChange[0].reboot.timeout = '25s';
    bad.stream.spec.health.timeout = '5s';
    const seen = await observe(rig, async () => {
      await apply(rig, bad);
      expect(await conditionOf(rig, bad.fileSet, 'Stalled')).toMatchObject({
        reason: 'Halted',
        message: expect.stringContaining('Rescued'),
      });
      await uncordoned();
    });
    expect(seen.reboots.toSorted()).toEqual([0, 0, 2]);
    expect(seen.fewestReady).toBeGreaterThanOrEqual(MIN_AVAILABLE);
    await onEach(async (node) => {
      expect([existsSync(node.path(path)), await rescuesOn(node)]).toEqual([false, '']);
      await expectWorking(rig, node);
    });
    await rig.kubectl('delete', 'pods', '--all', '--namespace=default');
  });

  it('reboots each node once, one at a time, and keeps to the budget', async () => {
    const seen = await observe(rig, async () => {
      await rollOut(rig, limits());
      await uncordoned();
    });
    expect(seen).toMatchObject({ reboots: [1, 1, 1], mostCordoned: 1, fewestReady: MIN_AVAILABLE });
    await onEach(async (node) => {
      const kubelet = (await node.run('pgrep', '--exact', 'kubelet')).trim();
      expect(await node.run('cat', `/proc/${kubelet}/limits`)).toMatch(/Max core file size +0 +0 /);
      expect(await rescuesOn(node)).toBe('');
    });
  });
});
