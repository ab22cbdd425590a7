/** Suites that run on test nodes. */
import { afterAll, afterEach, beforeAll } from 'vitest';
import { DEFAULT_NAMESPACE } from '../../../src/api/names.ts';
import { describeIf } from '../../support/suites.ts';
import { missingNeeds } from './needs.ts';
import { Rig } from './rig.ts';

export function describeNodes(title: string, suite: () => void): void {
  const needs = missingNeeds().map((name) => ({ name, met: false }));
  describeIf(needs, title, suite);
}

/** Prints what the cluster, kcc's pods and the nodes' journals say. */
async function showState(rig: Rig): Promise<void> {
  const show = async (title: string, read: () => string | Promise<string>): Promise<void> =>
    console.error(`--- ${title}\n${await Promise.resolve().then(read).catch(String)}`);
  await show('objects', () =>
    rig.kubectl('get', 'nodes,configstreams,nodefilesets,pods', '-A', '-o', 'wide'),
  );
  await show('warnings', () =>
    rig.kubectl('get', 'events', '-A', '--field-selector=type=Warning,reason!=MissingClusterDNS'),
  );
  await show('states', () => rig.kubectl('get', 'nodeconfigstates', '-o', 'jsonpath={..streams}'));
  for (const pod of await rig.pods(DEFAULT_NAMESPACE)) {
    await show(`${pod.metadata.name} on ${pod.spec?.nodeName}`, () => rig.logOf(pod).slice(-20).join('\n'));
  }
  for (const node of rig.nodes) {
    await show(node.name, () =>
      node.run('journalctl', '--lines=15', '--grep=kcc|containerd|kubelet', '_PID=1'),
    );
  }
}

/** One rig for the enclosing suite. It starts only if one of the suite's tests is to run. */
export function useRig(size?: number): Rig {
  const rig = new Rig(size);
  beforeAll(() => rig.start());
  afterAll(() => rig.stop());
  afterEach(({ task }) => (task.result?.state === 'fail' ? showState(rig) : undefined));
  return rig;
}
