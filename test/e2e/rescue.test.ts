/** A change of containerd's config is cut off during its probe. Each test has a node and a stream of its own. */
import { parse } from 'smol-toml';
import { beforeAll, expect, it } from 'vitest';
import {
  apply,
  BREAK_CONTAINERD,
  conditionOf,
  CONTAINERD_CONFIG,
  CRI,
  expectWorking,
  install,
  recipe,
  rescuesOn,
  rollOut,
  stateOf,
} from './printed.ts';
import { soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

const AGENT = '^node /opt/kcc/kcc.js agent';

/** The containerd recipe, for this node alone. */
function recipeFor(node) {
  const printed = recipe('containerd');
  const { stream, fileSet } = printed;
  stream.metadata.name = fileSet.metadata.name = fileSet.spec.stream = `containerd-${node.name}`;
  fileSet.spec.nodeLabelSelector = `kubernetes.io/hostname=${node.name}`;
  // A rescue waits for these timeouts. The longer probe gives the test time to cut in.
  stream.spec.onChange[0].timeout = '20s';
  Object.assign(stream.spec.health, { timeout: '15s', stableFor: '15s' });
  return printed;
}

/** The same, but it replaces the node's file with one that has all that the node needs. */
function wholeFileFor(node) {
  const printed = recipeFor(node);
  const { path, data } = printed.files['config.toml'];
  const { sandbox_image, restrict_oom_score_adj, containerd } = parse(node.read(path)).plugins[CRI];
  Object.assign(data.plugins[CRI], { sandbox_image, restrict_oom_score_adj, containerd });
  printed.files['config.toml'] = { path, data: { version: 2, ...data } };
  return printed;
}

const killAgent = async (node) =>
  node.run('kill', '-KILL', (await node.run('pgrep', '--full', AGENT)).trim());

/** From the agent's metrics, since a containerd without its CRI plugin writes no pod's log. */
async function actionsEnded(node, agent) {
  const metrics = await node.run('busybox', 'wget', '-qO-', `http://${agent.status.podIP}:9746/metrics`);
  return Number(/^kcc_agent_actions_total{kind="systemd",result="success"} (\d+)$/m.exec(metrics)[1]);
}

describeNodes('in the middle of a change', () => {
  const rig = useRig(5);

  beforeAll(() => install(rig, recipe('containerd').flags));

  /** Rolls out the recipe, and applies an edit of it. Returns once containerd runs on that, and its probe has begun. */
  async function beginChange(node, edit, manifestsFor = recipeFor) {
    await rollOut(rig, manifestsFor(node));
    const before = node.read(CONTAINERD_CONFIG);
    const agents = await rig.pods('kcc-system', 'nodeconfig.dev/component=agent');
    const agent = agents.find(({ spec }) => spec.nodeName === node.name);
    const ended = await actionsEnded(node, agent);
    const edited = manifestsFor(node);
    edit(edited.files);
    await apply(rig, edited);
    await soon(async () => (await actionsEnded(node, agent)) > ended);
    const written = node.read(CONTAINERD_CONFIG);
    expect(written).not.toBe(before);
    expect(await rescuesOn(node)).not.toBe('');
    return { ...edited, before, written };
  }

  /** Waits until the release has halted, the node works, and nothing is left armed on it. */
  async function expectFailed(node, { fileSet, stream }) {
    const stalled = await conditionOf(rig, fileSet, 'Stalled');
    expect(stalled.reason).toBe('Halted');
    const { entry, report } = await stateOf(rig, node, stream);
    expect(report).toMatchObject({ bundle: entry.bundle, phase: 'Failed' });
    await expectWorking(rig, node);
    await soon(async () => expect(await rescuesOn(node)).toBe(''));
    return stalled.message;
  }

  async function expectRescued(node, change) {
    expect(await expectFailed(node, change)).toContain('Rescued');
    expect(node.read(CONTAINERD_CONFIG)).toBe(change.before);
  }

  it.concurrent.each([
    ['merged keys', 0, recipeFor],
    ['a whole file', 4, wholeFileFor],
  ])('a node whose agent is killed on a bad config comes back by itself: %s', async (_, i, manifestsFor) => {
    const node = rig.nodes[i];
    const change = await beginChange(node, BREAK_CONTAINERD.cri, manifestsFor);
    await killAgent(node);
    await expectRescued(node, change);
  });

  it.concurrent('a node that reboots on a bad config comes back by itself', async () => {
    const node = rig.nodes[1];
    const change = await beginChange(node, BREAK_CONTAINERD.cri);
    await node.reboot();
    expect(node.read(CONTAINERD_CONFIG)).toBe(change.written);
    await expectRescued(node, change);
  });

  it.concurrent('a mend by hand stays, and the change has failed', async () => {
    const node = rig.nodes[2];
    const change = await beginChange(node, BREAK_CONTAINERD.cri);
    await killAgent(node);
    const mended = `# Mended by hand.\n${change.before}`;
    await node.write(CONTAINERD_CONFIG, mended);
    await node.run('systemctl', 'restart', 'containerd');
    await expectFailed(node, change);
    expect(node.read(CONTAINERD_CONFIG)).toBe(mended);
  });

  it.concurrent('a good config whose agent is restarted is not rescued', async () => {
    const node = rig.nodes[3];
    const change = await beginChange(node, (files) => (files['config.toml'].data.debug = { level: 'warn' }));
    await killAgent(node);
    expect((await stateOf(rig, node, change.stream)).report.phase).toBe('Applying');
    await conditionOf(rig, change.fileSet, 'Ready');
    await soon(async () => expect(await rescuesOn(node)).toBe(''));
    expect(node.read(CONTAINERD_CONFIG)).toBe(change.written);
    await expectWorking(rig, node);
  });
});
