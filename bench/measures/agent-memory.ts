/** The resident memory of `kcc agent` while it takes one edit after another: of a whole file, and of merged keys. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CONFIG_STREAMS } from '../../src/api/names.ts';
import { apiVersionOf } from '../../src/api/object.ts';
import type { Cluster } from '../../test/support/cluster.ts';
import { withCluster } from '../rig/cluster.ts';
import { contentOf, FileSet, onDisk, type FileKind } from '../rig/file-set.ts';
import { addNodes, nodeName, range } from '../rig/nodes.ts';
import { median } from '../rig/timing.ts';
import { bareNodeMiB, peakMiB, residentMiB } from '../rig/usage.ts';
import { formatNumber, type Outcome, type Row } from '../row.ts';

const EDITS = 1000;
/** Memory rises and falls with each collection, so a figure is the median over this many edits. */
const SPAN = 100;
const PATH = '/etc/app/config';

/** A table with some settings, in each of the two formats whose editors are the largest. */
const TABLES = {
  toml: (name: string, lines: string[][]) =>
    `[${name}]\n${lines.map((line) => `  ${line.join(' = ')}\n`).join('')}`,
  yaml: (name: string, lines: string[][]) =>
    `${name}:\n${lines.map((line) => `  ${line.join(': ')}\n`).join('')}`,
};

interface Usage {
  /** The median, over the edits up to this one. */
  after(edits: number): number;
  peak: number;
}

/** Each `node` has an agent and a stream of its own. `shipped` is the node's file, which `kind` may merge into. */
async function usageOn(cluster: Cluster, node: string, kind: FileKind, shipped = ''): Promise<Usage> {
  const agent = cluster.startAgent(node, ['--allow-path', PATH]);
  const onHost = join(agent.hostRoot, PATH);
  mkdirSync(dirname(onHost), { recursive: true });
  writeFileSync(onHost, shipped);
  const stream = { kind: CONFIG_STREAMS.kind, metadata: { name: node }, spec: {} };
  await cluster.apply({ apiVersion: apiVersionOf(CONFIG_STREAMS), ...stream });
  const files = new FileSet(cluster.client, node, {
    ...kind,
    nodeLabelSelector: `kubernetes.io/hostname=${node}`,
  });
  await files.edit();
  await files.until('readyNodes', 1);
  const samples: number[] = [];
  while (samples.length < EDITS) {
    await Promise.all([onDisk(agent.root, files.name, files.nextContent), files.edit()]);
    samples.push(residentMiB(agent));
  }
  if (shipped && !readFileSync(onHost, 'utf8').includes(`"edit ${EDITS + 1}"`))
    throw new Error(`${PATH} wasn't merged`);
  return { after: (edits) => median(samples.slice(edits - SPAN, edits)), peak: peakMiB(agent) };
}

/** Two keys go into a file of about 7 KB, the size of containerd's default config. */
function usageMerging(cluster: Cluster, node: string, format: keyof typeof TABLES): Promise<Usage> {
  const table = TABLES[format];
  const settings = range(10).map((i) => [`setting_${i}`, `"value ${i * 977}"`]);
  const shipped = range(28)
    .map((i) => table(`plugin_${i}`, settings))
    .join('\n');
  const fragmentOf = (version: number): string =>
    table('plugin_7', [
      ['setting_3', `"edit ${version}"`],
      ['added', 'true'],
    ]);
  return usageOn(
    cluster,
    node,
    { contentOf: fragmentOf, settings: { path: PATH, merge: true, format } },
    shipped,
  );
}

export async function measure(): Promise<Outcome> {
  const [whole, toml, yaml] = await withCluster(async (cluster) => {
    await addNodes(cluster.client, 3);
    cluster.startController();
    return Promise.all([
      usageOn(cluster, nodeName(0), { contentOf }),
      usageMerging(cluster, nodeName(1), 'toml'),
      usageMerging(cluster, nodeName(2), 'yaml'),
    ]);
  });
  const bare = { title: 'bare Node', value: await bareNodeMiB() };
  const row = (title: string, usage: Usage, ratio: number, baseline = bare): Row => {
    return { title, unit: 'MiB', figure: usage.after(EDITS), baseline, goal: { ratio } };
  };
  const peaks = [whole, toml, yaml].map(({ peak }) => formatNumber(peak));
  return {
    rows: [
      row('agent memory after 1,000 edits', whole, 1.4),
      row('agent memory, growth', whole, 1.05, { title: 'after 500 edits', value: whole.after(EDITS / 2) }),
      row('agent memory after 1,000 merges of TOML', toml, 1.6),
      row('agent memory after 1,000 merges of YAML', yaml, 1.6),
    ],
    notes: [`the peaks were ${peaks.join(', ')} MiB`],
  };
}
