/** Good configs: the README's example and the recipes, with the flags and manifests exactly as they are printed. */
import { expect, it } from 'vitest';
import {
  apply,
  conditionOf,
  CONTAINERD_CONFIG,
  expectWorking,
  install,
  readmeExample,
  recipe,
  rollOut,
  runOf,
} from './printed.ts';
import { soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

describeNodes('on three nodes, as printed', () => {
  const rig = useRig();
  const onEach = (act) => Promise.all(rig.nodes.map(act));

  /** Installs with its flags alone, and rolls it out. Each node must restart the unit, and work afterwards. */
  async function expectRestartOf(unit, printed) {
    await install(rig, printed.flags);
    const before = await onEach((node) => runOf(node, unit));
    await rollOut(rig, printed);
    await onEach(async (node, i) => {
      expect(await runOf(node, unit)).not.toBe(before[i]);
      await expectWorking(rig, node);
    });
  }

  it("the README's example restarts containerd, and keeps its cgroup driver", async () => {
    const example = readmeExample();
    await rig.kubectl('label', 'nodes', '--all', example.fileSet.spec.nodeLabelSelector);
    await expectRestartOf('containerd', example);
    for (const node of rig.nodes) expect(node.read(CONTAINERD_CONFIG)).toContain('SystemdCgroup = true');
  });

  it('the containerd recipe loads, and its mirrors arrive with no restart', async () => {
    // The README's target would win on the nodes that it selects.
    const [label] = readmeExample().fileSet.spec.nodeLabelSelector.split('=');
    await install(rig, recipe('containerd').flags);
    await apply(rig, recipe('containerd'));
    await rig.kubectl('label', 'nodes', '--all', `${label}-`);
    await onEach((node) => soon(() => expect(node.read(CONTAINERD_CONFIG)).toContain('certs.d')));
    await rollOut(rig, recipe('containerd'));
    await onEach((node) => expectWorking(rig, node));

    const before = await onEach((node) => runOf(node, 'containerd'));
    const mirrors = recipe('Registry mirrors');
    await rollOut(rig, mirrors);
    const [{ path, content }] = Object.values(mirrors.files);
    for (const node of rig.nodes) expect(node.read(path)).toBe(content);
    expect(await onEach((node) => runOf(node, 'containerd'))).toEqual(before);
  });

  it('the kubelet recipe reserves CPU by the size of each node', async () => {
    await expectRestartOf('kubelet', recipe('kubelet'));
    await soon(async () => {
      const { items } = JSON.parse(await rig.kubectl('get', 'nodes', '--output=json'));
      for (const { capacity, allocatable } of items.map(({ status }) => status)) {
        expect(allocatable.cpu).toBe(`${capacity.cpu * 1000 - (60 + capacity.cpu * 5)}m`);
      }
    });
  });

  it('the sysctl recipe takes back a first file with a value that the kernel refuses', async () => {
    const sysctl = recipe('sysctl');
    const [{ path, data }] = Object.values(sysctl.files);
    data['net.core.somaxconn'] = 'many';
    await install(rig, sysctl.flags);
    await apply(rig, sysctl);
    const { message } = await conditionOf(rig, sysctl.fileSet, 'Stalled');
    expect(message).toContain('net.core.somaxconn');
    // There is no file for the revert to load, which must not count as a second failure.
    expect(message).not.toContain('No such file');
    await onEach((node) => soon(() => node.run('test', '!', '-e', path)));
  });

  it("the sysctl recipe sets only its own keys, though the image's file turns forwarding off", async () => {
    const sysctl = recipe('sysctl');
    const [{ path, data }] = Object.values(sysctl.files);
    const expectSettings = () =>
      onEach(async (node) => {
        for (const [key, value] of Object.entries({ ...data, 'net.ipv4.ip_forward': 1 })) {
          expect((await node.run('sysctl', '--values', key)).trim().replaceAll('\t', ' '), key).toBe(
            `${value}`,
          );
        }
      });
    await onEach((node) => node.write('/etc/sysctl.d/60-image.conf', 'net.ipv4.ip_forward = 0\n'));
    await install(rig, sysctl.flags);
    await rollOut(rig, sysctl);
    await expectSettings();
    await onEach((node) => expectWorking(rig, node));

    await rig.kubectl('delete', 'fileset/sysctl', 'configstream/sysctl', '--timeout=2m');
    await onEach((node) => node.run('test', '!', '-e', path));
    await expectSettings();
  });
});
