/** The examples of docs/merging.md, on three nodes whose config.toml files differ. Each test goes on from the last. */
import { parse } from 'smol-toml';
import { beforeAll, expect, it } from 'vitest';
import {
  apply,
  conditionOf,
  CONTAINERD_CONFIG,
  CRI,
  criSettingsOf,
  expectWorking,
  install,
  mergingExample,
  rollOut,
  runOf,
  takeAway,
} from './printed.ts';
import { soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

const twoKeys = () => mergingExample('Change two keys');
const OUR_LINE = /^\s*(max_concurrent_downloads|max_container_log_line_size)\b/;
const OLD_MIRROR = `\n[plugins."${CRI}".registry.mirrors."quay.io"]\nendpoint = ["https://old.example.com"]\n`;
const KATA = `\n# Added by an installer.\n[plugins."${CRI}".containerd.runtimes.kata]\nruntime_type = "io.containerd.kata.v2"\n`;

const withoutOurLines = (text) => text.split('\n').filter((line) => !OUR_LINE.test(line));

describeNodes('merging into config.toml', () => {
  const rig = useRig();
  const onEach = (act) => Promise.all(rig.nodes.map(act));
  const configs = () => rig.nodes.map((node) => node.read(CONTAINERD_CONFIG));
  const runs = () => onEach((node) => runOf(node, 'containerd'));
  const modes = () => onEach((node) => node.run('stat', '--format=%a %u:%g', CONTAINERD_CONFIG));
  let originals, originalModes;

  /** As installers do it: by a rename. */
  async function rewrite(node, edit) {
    await node.write('/etc/containerd/new', edit(node.read(CONTAINERD_CONFIG)));
    await node.run('mv', '/etc/containerd/new', CONTAINERD_CONFIG);
  }

  beforeAll(async () => {
    const [first, second, third] = rig.nodes;
    await rewrite(first, (text) => text + OLD_MIRROR);
    // The second gets containerd's own listing of every setting, as on most nodes that kubeadm has set up.
    const listing = await second.run('containerd', 'config', 'dump');
    await rewrite(second, () => listing.replace(/^imports = .*/m, 'imports = []'));
    await third.run('chown', '0:4', CONTAINERD_CONFIG);
    await third.run('chmod', '640', CONTAINERD_CONFIG);
    [originals, originalModes] = [configs(), await modes()];
    await install(rig, twoKeys().flags);
  });

  it('changes two keys, which containerd loads, and no other line', async () => {
    expect(new Set(originals).size).toBe(3);
    await rollOut(rig, twoKeys());
    expect(configs().map(withoutOurLines)).toEqual(originals.map(withoutOurLines));
    expect(await modes()).toEqual(originalModes);
    await onEach(async (node) => {
      expect(await criSettingsOf(node)).toEqual(
        expect.arrayContaining(['MaxConcurrentDownloads:6', 'MaxContainerLogLineSize:65536']),
      );
    });
  });

  it("adds to each node's own list, removes a table, and puts back the keys that it has dropped", async () => {
    await rollOut(rig, { ...mergingExample('Lists, and keys that must go'), stream: twoKeys().stream });
    const required = configs().map((text) => parse(text).required_plugins);
    expect(required).toEqual([[CRI], [CRI], ['io.containerd.internal.v1.restart', CRI]]);
    expect(configs().join()).not.toContain('old.example.com');
    await onEach(async (node, i) => {
      expect(await criSettingsOf(node)).toEqual(
        expect.arrayContaining([
          'ConfigPath:/etc/containerd/certs.d',
          `MaxConcurrentDownloads:${[3, 3, 2][i]}`,
        ]),
      );
    });
  });

  it('leaves each file as it was when the target is deleted', async () => {
    await takeAway(rig, twoKeys());
    expect(configs()).toEqual(originals);
    expect(await modes()).toEqual(originalModes);
    await onEach(async (node) => expect(await criSettingsOf(node)).toContain('ConfigPath:'));
  });

  it("keeps another tool's edit, repairs its own key, and restarts nothing", async () => {
    await rollOut(rig, twoKeys());
    const [merged, before] = [configs(), await runs()];
    // The repair of our key shows that the agent has seen the edit.
    await onEach((node, i) =>
      rewrite(node, (text) => text.replace(/(max_concurrent_downloads *= )6/, `$1${20 + i}`) + KATA),
    );
    expect(configs().join()).toMatch(/= 20[^]*= 21[^]*= 22/);
    await soon(() => expect(configs()).toEqual(merged.map((text) => text + KATA)));
    expect(await runs()).toEqual(before);
  });

  it('undoes a bad value on one node, and keeps that edit', async () => {
    const [good, before] = [configs(), await runs()];
    const bad = twoKeys();
    bad.stream.spec.rollout.verify[0].timeout = '20s';
    bad.files['config.toml'].data.plugins[CRI].sandbox_image = 'localhost/no-such-pause:1';
    await apply(rig, bad);
    const { reason, message } = await conditionOf(rig, bad.fileSet, 'Stalled');
    expect({ reason, message }).toEqual({
      reason: 'Halted',
      message: expect.stringContaining('VerifyFailed'),
    });
    expect(configs()).toEqual(good);

    const after = await runs();
    const restarted = rig.nodes.filter((_, i) => after[i] !== before[i]);
    expect(restarted.map(({ name }) => name)).toEqual([...new Set(message.match(/node-\d/g))]);
    await expectWorking(rig, restarted[0]);
  });

  it("leaves that tool's runtime and its value of our key when the target is deleted", async () => {
    await takeAway(rig, twoKeys());
    expect(configs().map(withoutOurLines)).toEqual(originals.map((text) => withoutOurLines(text + KATA)));
    await onEach(async (node, i) => {
      expect(await criSettingsOf(node)).toEqual(
        expect.arrayContaining([
          `MaxConcurrentDownloads:${20 + i}`,
          'MaxContainerLogLineSize:16384',
          'Type:io.containerd.kata.v2',
        ]),
      );
      await expectWorking(rig, node);
    });
  });
});
