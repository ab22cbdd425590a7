/** The CPU manager's recipe, as it is printed, on nodes that run a workload. */
import { beforeAll, expect, it } from 'vitest';
import { cordonedNodes, MIN_AVAILABLE, observe, startWorkload, workloadPods } from './guarded-workload.ts';
import { apply, conditionOf, install, recipe, rollOut, runOf } from './printed.ts';
import { soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

/** The recipe, with these settings of the kubelet changed. */
function cpuManager(settings = {}) {
  const printed = recipe('The CPU manager');
  Object.assign(printed.files['kubelet.yaml'].data, settings);
  return printed;
}

describeNodes('with a Deployment under a PodDisruptionBudget', () => {
  const rig = useRig();
  const onEach = (act) => Promise.all(rig.nodes.map(act));
  const policies = () =>
    onEach((node) => JSON.parse(node.read('/var/lib/kubelet/cpu_manager_state')).policyName);
  const uids = (pods) => pods.map(({ metadata }) => metadata.uid).sort();
  const controllers = () => rig.pods('kcc-system', 'nodeconfig.dev/component=controller');
  const uncordoned = () => soon(async () => expect(await cordonedNodes(rig)).toEqual([]));

  beforeAll(async () => {
    await install(rig, cpuManager().flags);
    await startWorkload(rig);
  });

  it('a static policy that the kubelet refuses drains one node, which reverts and works again', async () => {
    const bad = cpuManager({ kubeReserved: undefined });
    bad.stream.spec.health.timeout = '5s';
    const seen = await observe(rig, async () => {
      await apply(rig, bad);
      expect((await conditionOf(rig, bad.fileSet, 'Stalled')).reason).toBe('Halted');
      await uncordoned();
    });
    expect(seen.cordoned).toHaveLength(1);
    await onEach((node) => soon(() => node.run('busybox', 'wget', '-qO-', 'http://127.0.0.1:10248/healthz')));
    expect(await policies()).toEqual(['none', 'none', 'none']);
  });

  it("cpuManagerPolicy drains one node at a time, the controller's too, and keeps to the budget", async () => {
    const before = uids([...(await workloadPods(rig)), ...(await controllers())]);
    const seen = await observe(rig, async () => {
      await rollOut(rig, cpuManager());
      await uncordoned();
    });
    expect(seen).toMatchObject({ mostCordoned: 1, fewestReady: MIN_AVAILABLE, reboots: [0, 0, 0] });
    expect(await policies()).toEqual(['static', 'static', 'static']);
    const after = uids([...(await workloadPods(rig)), ...(await controllers())]);
    expect(after.filter((uid) => before.includes(uid))).toEqual([]);
  });

  it('maxPods only restarts the kubelet', async () => {
    const [pods, runs] = [await workloadPods(rig), await onEach((node) => runOf(node, 'kubelet'))];
    const seen = await observe(rig, () => rollOut(rig, cpuManager({ maxPods: 90 })));
    expect(seen).toMatchObject({ cordoned: [], reboots: [0, 0, 0] });
    expect(uids(await workloadPods(rig))).toEqual(uids(pods));
    await onEach(async (node, i) => expect(await runOf(node, 'kubelet')).not.toBe(runs[i]));
    await soon(async () =>
      expect(await rig.kubectl('get', 'nodes', '--output=jsonpath={..capacity.pods}')).toBe('90 90 90'),
    );
  });
});
