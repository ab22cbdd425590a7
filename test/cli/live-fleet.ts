/** Five nodes with the real agent's code, in this process, and the real controller in a process of its own. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect } from 'vitest';
import { startAgent } from '../../src/agent/agent.ts';
import { clusterSource } from '../../src/agent/source/cluster.ts';
import { DEFAULT_NAMESPACE as namespace } from '../../src/api/names.ts';
import { readCluster } from '../../src/fleet/read-cluster.ts';
import { planFleet } from '../../src/fleet/model/fleet.ts';
import { readerOf } from '../../src/fleet/reader.ts';
import { printManifests } from '../../src/install/manifest.ts';
import { typedTargetManifests } from '../../src/install/typed-target.ts';
import { eventually } from '../support/eventually.ts';
import { tempDir } from '../support/temp-dir.ts';

export const NODES = ['n1', 'n2', 'n3', 'n4', 'n5'];
export const PROXY_STREAM = 'proxyconfigs.example.com';
export const PROXY_TYPE = typedTargetManifests({
  kind: 'ProxyConfig',
  group: 'example.com',
  namespace: 'edge',
}).value;

export const proxyConfig = (name, config) => ({
  apiVersion: 'example.com/v1alpha1',
  kind: 'ProxyConfig',
  metadata: { name, namespace: 'edge' },
  spec: { config },
});

export class LiveFleet {
  root = tempDir();
  agents = [];

  constructor(cluster) {
    this.cluster = cluster;
  }

  async start() {
    const { cluster } = this;
    await cluster.installCrds();
    await cluster.apply([...PROXY_TYPE, proxyConfig('base', { workers: 1 })]);
    this.controller = cluster.startController(['--leader-elect', 'false']);
    const log = pino({ level: 'silent' });
    for (const [i, node] of NODES.entries()) {
      await cluster.addNode(node, { pool: i < 2 ? 'gpu' : 'web', zone: i % 2 ? 'a' : 'b' });
      const source = clusterSource({ client: cluster.client, node, namespace, log });
      const options = {
        node,
        source,
        log,
        root: join(this.root, node),
        allowActions: ['exec'],
        watch: false,
      };
      this.agents.push(await startAgent(options));
    }
    await this.settled(PROXY_STREAM);
  }

  stop() {
    return Promise.all(this.agents.map((agent) => agent.stop()));
  }

  kcc(...args) {
    return this.cluster.kcc(args);
  }

  async json(...args) {
    return JSON.parse((await this.kcc(...args, '-o', 'json')).stdout);
  }

  diff(objects, ...args) {
    return this.cluster.kcc(['diff', '-f', '-', '-o', 'json', ...args], { input: printManifests(objects) });
  }

  read(node, stream, file) {
    const path = join(this.root, node, 'config', stream, file);
    return existsSync(path) ? readFileSync(path, 'utf8').trim() : null;
  }

  data(node, stream) {
    return JSON.parse(this.read(node, stream, stream === PROXY_STREAM ? 'config.json' : 'app.json'));
  }

  levels(stream) {
    return NODES.map((node) => this.data(node, stream)?.level);
  }

  /** Resolves with the stream's plan, once the controller has nothing left to write and no agent is busy. */
  settled(name) {
    const check = async () => {
      const fleet = await readCluster(readerOf(this.cluster.client), { namespace, stream: name });
      const [stream] = planFleet(fleet, name).streams;
      const busy = [...stream.nodes.values()].filter(
        ({ move, phase }) => move || phase === 'moving' || phase === 'down',
      );
      expect(busy.map(({ state }) => state)).toEqual([]);
      for (const { uid, record } of stream.targets.filter(({ record }) => record)) {
        const stored = stream.input.records.get(uid)?.value;
        expect([stored?.current?.id, stored?.stable?.id]).toEqual([record.current?.id, record.stable?.id]);
      }
      return stream;
    };
    return eventually(check, { intervalMs: 100 });
  }

  async deliver(stream, ...objects) {
    await this.cluster.apply(objects);
    return this.settled(stream);
  }
}
