/** A bad config has got through, and every node that has it is not Ready. A person must still be able to go back. */
import { beforeAll, expect, it } from 'vitest';
import {
  apply,
  BREAK_CONTAINERD,
  CONTAINERD_CONFIG,
  expectWorking,
  install,
  recipe,
  rollOut,
  stateOf,
} from './printed.ts';
import { outputOf, soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

/** The containerd recipe, less the safeguards that would send the node back by themselves. */
function unguarded() {
  const printed = recipe('containerd');
  printed.stream.spec.rollout = { minReady: '0s', watchFor: '0s' };
  return printed;
}

describeNodes('on a node that a change has left not Ready', () => {
  const rig = useRig(1);
  const [node] = rig.nodes;
  const rollout = async (...args) =>
    outputOf(await rig.cluster.kcc(['rollout', ...args, 'fileset/containerd'], { timeoutMs: 240_000 }));

  beforeAll(() => install(rig, recipe('containerd').flags));

  it.each(['undo', 'pin'])(
    '%s puts the earlier config back, and rollout status waits for that',
    async (command) => {
      await rollOut(rig, unguarded());
      const good = node.read(CONTAINERD_CONFIG);
      const { loadedHash } = (await stateOf(rig, node, unguarded().stream)).report;

      const bad = unguarded();
      BREAK_CONTAINERD.cni(bad.files);
      await apply(rig, bad);
      await soon(async () => {
        const { entry, report } = await stateOf(rig, node, bad.stream);
        expect(report).toMatchObject({ phase: 'Ready', loadedHash: entry.hash });
        expect(entry.hash).not.toBe(loadedHash);
      });
      await rig.kubectl('wait', `node/${node.name}`, '--for=condition=Ready=false', '--timeout=3m');

      await rollout(command);
      expect(await rollout('status')).toContain('1 of 1');
      expect((await stateOf(rig, node, bad.stream)).report).toMatchObject({ phase: 'Ready', loadedHash });
      expect(node.read(CONTAINERD_CONFIG)).toBe(good);
      await expectWorking(rig, node);
    },
  );
});
