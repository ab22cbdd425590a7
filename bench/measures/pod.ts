/**
 * The time from an edit to its file being seen inside a pod: by kcc, and by a mounted ConfigMap, in the same pods
 * on one kubelet. It needs what the end-to-end tests need.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIG_MAPS, DEFAULT_NAMESPACE, DEFAULT_ROOT, NODE_FILE_SETS } from '../../src/api/names.ts';
import { apiVersionOf, type Resource } from '../../src/api/object.ts';
import { KCC_IMAGE } from '../../test/e2e/rig/images.ts';
import { missingNeeds } from '../../test/e2e/rig/needs.ts';
import { soon } from '../../test/e2e/rig/programs.ts';
import { Rig, type Pod } from '../../test/e2e/rig/rig.ts';
import { median } from '../rig/timing.ts';
import type { Outcome } from '../row.ts';

interface PodLatency {
  /** Sorted. */
  kccMs: number[];
  configMapMs: number[];
  /** Resident, at the end of the run. */
  memoryMiB: { agent: number[]; controller: number[] };
}

const namespace = 'bench';
const STREAM = 'app';
const PODS = 9;
const EDITS = 31;
/** The kubelet looks at a pod's ConfigMaps every 60 to 90 s. Edits fall at random over one such period. */
const SYNC_PERIOD_MS = 75_000;

/** Prints each file with the time, at the start and whenever its folder changes. */
const WATCHER = `for (const folder of ['/kcc', '/configmap']) {
  const look = () => console.log(folder, fs.readFileSync(folder + '/value', 'utf8'), Date.now());
  fs.watch(folder, look);
  look();
}`;

const fileSetSpec = (content: string): object => ({
  stream: STREAM,
  config: { files: { value: { content } } },
});

function watcherManifests(name: string): object[] {
  const volumes = [
    { name: 'kcc', hostPath: { path: `${DEFAULT_ROOT}/config/${STREAM}` } },
    { name: 'configmap', configMap: { name } },
  ];
  const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/${name}`, readOnly: true }));
  const containers = [{ name: 'watcher', image: KCC_IMAGE, command: ['node', '-e', WATCHER], volumeMounts }];
  const metadata = { name, namespace };
  return [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { value: 'first' } },
    { apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers, volumes } },
  ];
}

function seenAt(rig: Rig, pod: Pod, folder: string, value: string): Promise<number> {
  return soon(() => {
    const line = rig.logOf(pod).find((text) => text.startsWith(`${folder} ${value} `));
    return line !== undefined && Number(line.split(' ')[2]);
  });
}

async function sample(rig: Rig): Promise<PodLatency> {
  await rig.install();
  await rig.addNamespace(namespace);
  await rig.readyPods(3, DEFAULT_NAMESPACE);
  const metadata = { name: STREAM };
  await rig.cluster.apply({
    apiVersion: apiVersionOf(NODE_FILE_SETS),
    kind: NODE_FILE_SETS.kind,
    metadata,
    spec: fileSetSpec('first'),
  });
  await soon(() => rig.nodes[0].read(`${DEFAULT_ROOT}/config/${STREAM}/value`));
  await rig.cluster.apply(Array.from({ length: PODS }, (_, i) => watcherManifests(`watcher-${i}`)).flat());
  const pods = await rig.readyPods(PODS, namespace);
  await Promise.all(pods.map((pod) => seenAt(rig, pod, '/configmap', 'first')));

  const edit = async (resource: Resource, name: string, change: object): Promise<number> => {
    const start = Date.now();
    await rig.cluster.client.patch(resource, { name, namespace }, change);
    return start;
  };
  const byConfigMap = async (pod: Pod): Promise<number> => {
    await sleep(Math.random() * SYNC_PERIOD_MS);
    const start = await edit(CONFIG_MAPS, pod.metadata.name, { data: { value: 'edited' } });
    return (await seenAt(rig, pod, '/configmap', 'edited')) - start;
  };
  const byKcc = async (): Promise<number[]> => {
    const samples: number[] = [];
    for (let i = 0; i < EDITS; i++) {
      await sleep((Math.random() * 2 * SYNC_PERIOD_MS) / EDITS);
      const start = await edit(NODE_FILE_SETS, STREAM, { spec: fileSetSpec(`edit-${i}`) });
      samples.push((await seenAt(rig, pods[i % PODS] as Pod, '/kcc', `edit-${i}`)) - start);
    }
    return samples;
  };
  const [kccMs, configMapMs] = await Promise.all([byKcc(), Promise.all(pods.map(byConfigMap))]);
  const memoryMiB = {
    agent: await residentMiB(rig, 'agent'),
    controller: await residentMiB(rig, 'controller'),
  };
  return { kccMs: kccMs.sort((a, b) => a - b), configMapMs: configMapMs.sort((a, b) => a - b), memoryMiB };
}

async function residentMiB({ nodes: [node] }: Rig, command: string): Promise<number[]> {
  const lines = (await node.run('ps', '-e', '-o', 'rss=,args=')).split('\n');
  return lines
    .filter((line) => line.includes(`kcc.js ${command} `))
    .map((line) => Math.round(parseInt(line) / 1024));
}

export async function measure(): Promise<Outcome> {
  const missing = missingNeeds();
  if (missing.length > 0) throw new Error(`it needs ${missing.join(', and ')}`);
  const rig = new Rig(1);
  const { kccMs, configMapMs, memoryMiB } = await rig
    .start()
    .then(() => sample(rig))
    .finally(() => rig.stop());
  const range = (sorted: number[]): string =>
    `${sorted.length} edits took ${sorted[0]} to ${sorted.at(-1)} ms`;
  const baseline = { title: 'a mounted ConfigMap', value: median(configMapMs) };
  return {
    rows: [{ title: 'edit to file in a pod, median', unit: 'ms', figure: median(kccMs), baseline }],
    notes: [
      `through kcc, ${range(kccMs)}; through ConfigMaps, ${range(configMapMs)}`,
      `resident in their pods: the agent ${memoryMiB.agent.join()} MiB, the controllers ${memoryMiB.controller.join(' and ')}`,
    ],
  };
}
