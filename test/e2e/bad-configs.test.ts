/** Under the recipes' ConfigStreams, a bad config changes one node of three, which recovers with no human step. */
import { beforeAll, expect, it } from 'vitest';
import {
  apply,
  BREAK_CONTAINERD,
  conditionOf,
  CRI,
  expectWorking,
  install,
  MIRRORS,
  recipe,
  rollOut,
  runOf,
} from './printed.ts';
import { soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

/** Gives up on a bad config sooner than the recipe does. A good one has the printed time. */
function impatient({ spec }) {
  spec.rollout.verify[0].timeout = '20s';
}

describeNodes('a bad config reaches one node, and is undone', () => {
  const rig = useRig();
  const onEach = (act) => Promise.all(rig.nodes.map(act));

  beforeAll(() => install(rig, [...recipe('containerd').flags, ...recipe('kubelet').flags]));

  /** Rolls out a unit's recipe, and then the edit of it. Returns what the target says of the halt. */
  async function expectContained(unit, edit) {
    await rollOut(rig, recipe(unit));
    const bad = recipe(unit);
    edit(bad);
    const paths = Object.values(bad.files).map(({ path }) => path);
    const look = (node, ...command) => node.run('sh', '-c', '"$@" 2>&1 || true', 'sh', ...command, ...paths);
    const contentOf = (node) => look(node, 'cat');
    // A file that was written and put back has another change time.
    const tracesOf = async (node) => (await runOf(node, unit)) + (await look(node, 'stat', '--format=%i %z'));
    const [contents, traces] = [await onEach(contentOf), await onEach(tracesOf)];

    await apply(rig, bad);
    const stalled = await conditionOf(rig, bad.fileSet, 'Stalled');
    expect(stalled.reason).toBe('Halted');
    await soon(async () => expect(await onEach(contentOf)).toEqual(contents));
    const failed = rig.nodes.filter(({ name }) => stalled.message.includes(name));
    expect(
      failed.map(({ name }) => name),
      stalled.message,
    ).toHaveLength(1);
    await soon(() => failed[0].run('systemctl', 'is-active', unit));
    await expectWorking(rig, failed[0]);

    const changed = await onEach(async (node, i) => (await tracesOf(node)) !== traces[i]);
    expect(changed).toEqual(rig.nodes.map((node) => node === failed[0]));
    const status = await rig.cluster.kcc(['rollout', 'status', `fileset/${unit}`]);
    expect(status.code, status.stdout).toBe(1);
    return stalled.message;
  }

  it.each([
    ['finds no CNI config', BREAK_CONTAINERD.cni, /VerifyFailed|NodeNotReady/],
    ['runs without its CRI plugin', BREAK_CONTAINERD.cri, /VerifyFailed|NodeNotReady/],
    ['has no runtime', BREAK_CONTAINERD.runtime, /VerifyFailed/],
    ['has a bad drop-in', BREAK_CONTAINERD.dropIn, /ActionFailed/],
  ])('when containerd %s', async (_, spoil, reason) => {
    const message = await expectContained('containerd', ({ stream, files }) => {
      impatient(stream);
      spoil(files);
    });
    expect(message).toMatch(reason);
  });

  it('when containerd has a bad drop-in, and the same change adds daemonReload', async () => {
    const message = await expectContained('containerd', ({ stream, files }) => {
      stream.spec.onChange[0].systemd.daemonReload = true;
      BREAK_CONTAINERD.dropIn(files);
    });
    expect(message).toContain('ActionFailed');
  });

  it('when containerd refuses to start without the CRI plugin that the recipe requires', async () => {
    const message = await expectContained('containerd', ({ files }) => {
      files['config.toml'].data.plugins[CRI].registry.mirrors = MIRRORS;
    });
    expect(message).toContain('ActionFailed');
  });

  it('when containerd finds no CNI config, and the stream has no verify and no minReady', async () => {
    const message = await expectContained('containerd', ({ stream, files }) => {
      delete stream.spec.rollout;
      BREAK_CONTAINERD.cni(files);
      // Another folder than above, so that this is a release that no node has failed on yet.
      files['config.toml'].data.plugins[CRI].cni.conf_dir += '.too';
    });
    expect(message).toContain('NodeNotReady');
  });

  it('when the kubelet crashes', async () => {
    const message = await expectContained('kubelet', ({ stream, files }) => {
      stream.spec.health.timeout = '20s';
      files['kubelet.yaml'].data.evictionHard = { 'memory.avaliable': '100Mi' };
    });
    expect(message).toContain('Unhealthy');
  });
});
