/** The examples' files for containerd, the kubelet and sysctl, on a node whose install has the recipes' flags. */
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { REPO } from '../support/environment.ts';
import { conditionOf, CONTAINERD_CONFIG, expectWorking, install, recipe } from './printed.ts';
import { describeNodes, useRig } from './rig/suite.ts';

/** Applies the files of these streams, and waits for the targets that win on the node. */
async function deliver(rig, example, targetByStream) {
  const streams = Object.keys(targetByStream);
  await install(
    rig,
    streams.flatMap((stream) => recipe(stream).flags),
  );
  const files = streams.map((stream) => `--filename=${join(REPO, 'examples', example, `${stream}.yaml`)}`);
  await rig.kubectl('apply', ...files);
  for (const name of Object.values(targetByStream)) await conditionOf(rig, { metadata: { name } }, 'Ready');
  await expectWorking(rig, rig.nodes[0]);
}

const KUBELET_DROP_IN = '/etc/kubernetes/kubelet.conf.d/50-kcc.conf';

describeNodes('examples/fleet', () => {
  const rig = useRig(1);
  const [node] = rig.nodes;

  it('works on a node', async () => {
    await deliver(rig, 'fleet', {
      containerd: 'containerd-default',
      kubelet: 'kubelet-default',
      sysctl: 'sysctl-default',
    });
    expect(node.read(CONTAINERD_CONFIG)).toContain('default_runtime_name = "runc"');
    expect(node.read(KUBELET_DROP_IN)).toContain('serializeImagePulls: false');
    expect(await node.run('sysctl', '--values', 'vm.max_map_count')).toBe('262144\n');
  });
});

describeNodes('examples/overrides', () => {
  const rig = useRig(1);
  const [node] = rig.nodes;

  it('works on a node', async () => {
    await rig.kubectl('label', 'node', node.name, 'topology.kubernetes.io/region=eu');
    await rig.kubectl(
      'create',
      'service',
      'clusterip',
      'kube-dns',
      '-n',
      'kube-system',
      '--clusterip=10.96.0.10',
      '--tcp=53',
    );
    await deliver(rig, 'overrides', { containerd: 'containerd', kubelet: 'kubelet' });
    expect(node.read(CONTAINERD_CONFIG)).toContain('https://mirror.eu.example.com');
    expect(node.read(KUBELET_DROP_IN)).toContain('10.96.0.10');
  });
});
