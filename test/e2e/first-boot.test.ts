/** The unit of docs/first-boot.md, on a node that has never had an agent. */
import { expect, it } from 'vitest';
import { printManifests } from '../../src/install/manifest.ts';
import { blocksOf } from '../docs/pages.ts';
import { CONTAINERD_CONFIG, criSettingsOf, install, readmeExample, rollOut, runOf } from './printed.ts';
import { KCC_IMAGE } from './rig/images.ts';
import { soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

const DROP_INS = '/etc/systemd/system/containerd.service.d';

describeNodes("a node's first boot", () => {
  const rig = useRig(1);
  const [node] = rig.nodes;

  it('starts containerd with its files, which the agent takes over with no restart', async () => {
    const example = readmeExample();
    example.files['env.conf'] = {
      path: `${DROP_INS}/env.conf`,
      content: '[Service]\nEnvironment=FIRST=boot\n',
    };
    const [, unit] = blocksOf('ini').find(([page]) => page === 'docs/first-boot.md');
    await node.run('ctr', '--namespace=k8s.io', 'images', 'mount', KCC_IMAGE, '/mnt');
    await node.run('sh', '-ec', 'cp /mnt/bin/node /usr/local/bin; cp -r /mnt/opt/kcc /opt; umount /mnt');
    await node.write('/etc/kcc/first-boot/fleet.yaml', printManifests([example.stream, example.fileSet]));
    await node.write('/etc/systemd/system/kcc-first-boot.service', unit);
    await node.run('systemctl', 'enable', 'kcc-first-boot');

    await node.reboot();
    await soon(() => node.run('systemctl', 'is-active', 'kubelet'));
    const show = (name, property) => node.run('systemctl', 'show', `--property=${property}`, '--value', name);
    expect(await show('kcc-first-boot', 'ActiveState')).toBe('active\n');
    const written = Number(await show('kcc-first-boot', 'ExecMainExitTimestampMonotonic'));
    for (const name of ['containerd', 'kubelet'])
      expect(Number(await show(name, 'ExecMainStartTimestampMonotonic'))).toBeGreaterThan(written);
    expect(await criSettingsOf(node)).toEqual(
      expect.arrayContaining(['MaxConcurrentDownloads:6', 'SystemdCgroup:true']),
    );
    expect(node.read(`/proc/${(await show('containerd', 'MainPID')).trim()}/environ`)).toContain(
      'FIRST=boot',
    );

    const [run, config] = [await runOf(node, 'containerd'), node.read(CONTAINERD_CONFIG)];
    await rig.kubectl('label', 'nodes', '--all', example.fileSet.spec.nodeLabelSelector);
    await install(rig, [...example.flags, '--allow-path', DROP_INS]);
    await rollOut(rig, example);
    expect([await runOf(node, 'containerd'), node.read(CONTAINERD_CONFIG)]).toEqual([run, config]);

    // As at a later boot, the unit finds that it has nothing to do.
    await node.run('systemctl', 'restart', 'kcc-first-boot');
    expect(await show('kcc-first-boot', 'ConditionResult')).toBe('no\n');
  });
});
