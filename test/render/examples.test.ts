/** The examples and the manifests in the docs on files, overrides and recipes, from YAML to each node's bytes. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { loadManifests } from '../../src/manifests/read.ts';
import { plan } from '../../src/plan/plan.ts';
import { snapshotOf } from '../../src/desired/snapshot.ts';
import { runProgram } from '../support/cli.ts';
import { describeIf, programPath } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { faultOf, textOf } from './releases.ts';

const CRI = 'io.containerd.grpc.v1.cri';
const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Each stream's node plans, by name. */
async function planOf(paths, edit = () => {}) {
  const { objects, problems, warnings } = await loadManifests(paths);
  expect([...problems, ...warnings]).toEqual([]);
  const edited = structuredClone(objects);
  edit((name) => edited.find(({ metadata }) => metadata.name === name));
  const streams = plan(snapshotOf(edited), Date.now());
  expect(streams.flatMap((stream) => [...stream.problems, ...stream.warnings])).toEqual([]);
  return Object.fromEntries(streams.map(({ name, nodes }) => [name, Object.fromEntries(nodes)]));
}

const example = (name, edit) => planOf([inProject(`examples/${name}`)], edit);

/** `without` is the heading of a section to leave out. */
function page(name, without = undefined) {
  const sections = readFileSync(inProject(`docs/${name}.md`), 'utf8').split(/^## /m);
  const text = sections.filter((section) => !section.startsWith(`${without}\n`)).join('');
  const manifests = [...text.matchAll(/^```yaml\n(apiVersion:.*?)^```/gms)].map(([, block]) => block);
  expect(manifests).not.toEqual([]);
  return planOf([
    tempDir({ 'page.yaml': manifests.join('---\n') }),
    inProject('examples/overrides/cluster.yaml'),
  ]);
}

function perNode(nodes, read) {
  return Object.fromEntries(
    Object.entries(nodes).map(([name, { rendered }]) => [name, read(textOf(rendered))]),
  );
}

describe('the fleet example', () => {
  test('gives each node its winner in each stream', async () => {
    const streams = await example('fleet');
    const winners = (node) => Object.values(streams).map((nodes) => nodes[node].winner.ref.name);
    expect(winners('general-1')).toEqual([
      'containerd-default',
      'default',
      'kubelet-default',
      'sysctl-default',
    ]);
    expect(winners('general-2')).toEqual(winners('general-1'));
    expect(winners('gpu-1')).toEqual(['containerd-gpu', 'gpu', 'kubelet-default', 'sysctl-gpu']);
    expect(winners('debug-1')).toEqual(['containerd-debug', 'default', 'kubelet-default', 'sysctl-default']);
  });

  test("shows a policy, a template and a CRD's default at work", async () => {
    const {
      containerd,
      kubelet,
      sysctl,
      'evictionconfigurations.example.com': eviction,
    } = await example('fleet');
    expect(perNode(containerd, (text) => parseToml(text).plugins[CRI].sandbox_image)).toMatchObject({
      'general-1': 'registry.k8s.io/pause:3.10',
      'general-2': 'mirror.eu.example.com/pause:3.10',
    });
    expect(perNode(kubelet, (text) => parseYaml(text).kubeReserved.cpu)).toMatchObject({
      'general-1': '100m',
      'gpu-1': '380m',
    });
    expect(perNode(sysctl, String)['gpu-1']).toContain('\nvm.max_map_count=1048576\n');
    expect(perNode(eviction, JSON.parse)['general-1']).toEqual({
      gracePeriodSeconds: 30,
      memoryThresholdPercent: 90,
    });
  });
});

describe('the overrides example', () => {
  test('varies a static pod by pool', async () => {
    const containers = perNode(
      (await example('overrides'))['node-exporter'],
      (text) => parseYaml(text).spec.containers[0],
    );
    expect(containers['eu-edge-1']).toMatchObject({
      image: 'registry.edge.example.com/prometheus/node-exporter:v1.8.2',
      args: ['--web.listen-address=:9100', '--collector.ethtool'],
    });
    expect(containers['eu-batch-1']).toMatchObject({
      image: 'quay.io/prometheus/node-exporter:v1.8.2',
      args: ['--web.listen-address=:9100', '--collector.processes'],
    });
  });

  test("gives the kubelet the Service's address, and memory and pods by the node's size", async () => {
    const { kubelet } = await example('overrides');
    const settings = (memory, maxPods) => ({ clusterDNS: ['10.96.0.10'], kubeReserved: { memory }, maxPods });
    expect(perNode(kubelet, parseYaml)).toMatchObject({
      'eu-edge-1': settings('1024Mi', 110),
      'us-batch-1': settings('2560Mi', 110),
      'eu-batch-1': settings('4608Mi', 250),
    });
  });

  test('holds a node that is too small for its maxPods, and no other', async () => {
    const { kubelet } = await example(
      'overrides',
      (named) => (named('eu-batch-1').status.capacity.cpu = '8'),
    );
    expect(faultOf(kubelet['eu-batch-1'].rendered)).toContain('maxPods is more than 110, and 10 per core');
    expect(Object.values(kubelet).filter(({ phase }) => phase === 'held')).toHaveLength(1);
  });
});

// The recipe for the CPU manager stands in place of the kubelet's.
test.for([['files'], ['overrides'], ['recipes', 'kubelet'], ['recipes', 'The CPU manager']])(
  'the manifests of docs/%s.md render on every node',
  async ([name, without]) => {
    const nodes = Object.values(await page(name, without))
      .flatMap(Object.values)
      .filter(({ winner }) => winner);
    expect(nodes.map(({ goal }) => goal.fault ?? goal.kind)).toEqual(nodes.map(() => 'bundle'));
    expect(nodes.length).toBeGreaterThan(0);
  },
);

describeIf('containerd', 'the real containerd', () => {
  /** Runs the stream's own check, which prints the config as containerd understood it. */
  async function dump({ rendered: { bundle } }) {
    const stage = tempDir(Object.fromEntries(bundle.files.map(({ name, content }) => [name, content])));
    const [program, ...args] = bundle.handling.check.command;
    const staged = args.map((arg) => arg.replace(/^\$\(KCC_STAGE\)(.*)/, (_, file) => join(stage, file)));
    return runProgram(programPath(program), staged);
  }

  test("reads each region's mirror from the overrides example", async () => {
    for (const [name, node] of Object.entries((await example('overrides')).containerd)) {
      const { code, stdout } = await dump(node);
      expect(code).toBe(0);
      expect(stdout).toContain(`https://mirror.${name.slice(0, 2)}.example.com`);
    }
  });

  test('accepts the fleet example', async () => {
    for (const node of Object.values((await example('fleet')).containerd)) {
      expect(await dump(node)).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('SystemdCgroup = true'),
      });
    }
  });

  test('refuses a value of the wrong type, so the check can fail', async () => {
    const { containerd } = await example('fleet', (named) => {
      named('containerd-gpu').spec.config.files['config.toml'].data.oom_score = 'low';
    });
    expect((await dump(containerd['gpu-1'])).code).toBe(1);
  });
});
