/** Two controllers and some nodes, with a user who keeps editing and programs that keep reading. */
import { readdirSync } from 'node:fs';
import { availableParallelism, loadavg } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { reportOf } from '../../src/api/kinds/node-config-state.ts';
import { CONTROLLER_REVISIONS, NODE_CONFIG_STATES, NODE_FILE_SETS, PODS } from '../../src/api/names.ts';
import { pause } from '../../src/kube/backoff.ts';
import { Informer } from '../../src/kube/informer.ts';
import { mayUnshare, mountPrivately } from '../agent/namespaces.ts';
import type { Cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import type { Random } from '../support/random.ts';
import { tempDir } from '../support/temp-dir.ts';
import { Journal } from './journal.ts';
import { Member } from './member.ts';
import { readVersions } from './reader.ts';
import { Rescues } from './rescues.ts';
import { Runtime } from './runtime.ts';
import { POOL_LABEL, STREAMS, versionIn, Workload } from './workload.ts';

export const SMALL_DISKS = mayUnshare('--mount') as { name: string; met: boolean };
/** Short, since several faults wait it out. But on a starved machine no leader could keep a short one. */
const lease = (): string => (loadavg()[0] > 3 * availableParallelism() ? '12s' : '4s');
/** Longer than any back-off, and than an agent has to acknowledge a move. */
export const PATIENCE = { timeoutMs: 90_000, intervalMs: 100 };

export type FleetNode = Member & { disk: string; root: string; hostRoot: string };

async function smallDisk(): Promise<string> {
  const dir = tempDir();
  if (!SMALL_DISKS.met) return dir;
  const { view } = await mountPrivately('mount -t tmpfs -o size=1m tmpfs "$1"', dir);
  return join(view, dir);
}

export class Fleet {
  readonly journal = new Journal(join(tempDir(), 'journal'));
  readonly controllers: Member[] = [];
  readonly nodes: FleetNode[] = [];
  readonly workload: Workload;
  /** These two are for long runs. */
  readonly runtime?: Runtime;
  readonly rescues?: Rescues;
  /** The UIDs of the evicted pods. A node has at most one pod, so each stands for a drain. */
  readonly evicted = new Set<string>();
  /** What readers found wrong. */
  readonly misreads = new Set<string>();
  reads = 0;
  #reading?: NodeJS.Timeout;
  #editing?: { stop: AbortController; ended: Promise<void> };
  readonly #informers: Informer[] = [];

  constructor(
    readonly cluster: Cluster,
    isLong: boolean,
  ) {
    this.workload = new Workload(cluster.client, this.journal);
    if (!isLong) return;
    this.runtime = new Runtime(cluster, {
      name: 'runtime',
      pool: 'fleet',
      nodes: this.nodes,
      folder: '/etc/runtime',
    });
    this.rescues = new Rescues(cluster, this.journal);
  }

  get agents(): Member[] {
    return [...this.nodes, this.rescues?.agent].filter(Boolean);
  }

  get members(): Member[] {
    return [...this.controllers, ...this.agents];
  }

  async start(size: number, maxUnavailable: number): Promise<void> {
    const { cluster } = this;
    for (const name of ['controller-1', 'controller-2']) {
      const args = () => [
        'controller',
        `--lease-duration=${lease()}`,
        ...(this.runtime ? Runtime.CONTROLLER_FLAGS : []),
      ];
      this.controllers.push(new Member(name, await cluster.proxy(), args));
    }
    for (let i = 1; i <= size; i++) {
      const [name, disk] = [`node-${i}`, await smallDisk()];
      const [root, hostRoot] = [join(disk, 'kcc'), join(disk, 'host')];
      const args = ['agent', `--node-name=${name}`, `--root=${root}`, `--host-root=${hostRoot}`];
      const member = new Member(name, await cluster.proxy(), () => [
        ...args,
        '--allow-path=/etc',
        '--allow-action=exec',
      ]);
      this.nodes.push(Object.assign(member, { disk, root, hostRoot }));
      await cluster.addNode(name, { [POOL_LABEL]: 'fleet' });
    }
    for (const member of this.members) member.start();
    this.#followReports();
    await this.workload.create(maxUnavailable);
    if (this.runtime) {
      this.#followEvictions();
      await this.runtime.create({ rollout: { maxUnavailable: 2 } });
      await this.runtime.edit();
      await this.rescues.start();
    }
    await this.converge();
    this.#reading = setInterval(() => this.#read(), 40);
  }

  async stop(): Promise<void> {
    clearInterval(this.#reading);
    for (const informer of this.#informers) informer.stop();
    await Promise.all([this.stopEditing(), ...this.members.map((member) => member.end())]);
  }

  /** An edit that the API server doesn't take is simply lost, as a user's would be. */
  startEditing(random: Random): void {
    const stop = new AbortController();
    const edit = async () => {
      while (!stop.signal.aborted) {
        const failsOn = random.chance(0.2) ? random.pick(['all', random.pick(this.nodes).name]) : undefined;
        await Promise.allSettled([
          this.workload.edit('service', failsOn),
          this.workload.edit('notes'),
          this.runtime?.edit(),
        ]);
        // Some rollouts finish, and others are overtaken, however fast the machine is.
        const goal = this.journal.count('probe') + random.int(0, this.nodes.length + 1);
        for (let waits = 0; waits < (failsOn ? 12 : 30) && !stop.signal.aborted; waits++) {
          await pause(200, stop.signal);
          if (this.journal.count('probe') >= goal) break;
        }
      }
    };
    this.#editing = { stop, ended: edit() };
  }

  async stopEditing(): Promise<void> {
    this.#editing?.stop.abort();
    await this.#editing?.ended;
  }

  leader(): Promise<Member> {
    return eventually(() => {
      const leaders = this.controllers.filter(({ leads }) => leads);
      return leaders.length === 1 && leaders[0];
    }, PATIENCE);
  }

  /** Waits until this many nodes have each loaded a further version. */
  async progress(nodes: number): Promise<void> {
    const from = this.journal.read().length;
    await eventually(() => {
      const probes = this.journal.read().filter(({ event }, i) => i >= from && event === 'probe');
      expect(new Set(probes.map(({ node }) => node)).size, 'nodes that moved on').toBeGreaterThanOrEqual(
        nodes,
      );
    }, PATIENCE);
  }

  /** With no further edit, unless the last was bad, every node must get what the API holds. */
  async converge(): Promise<void> {
    await eventually(async () => {
      for (const stream of STREAMS) await this.#expectDelivered(stream);
      await this.runtime?.expectDelivered();
      for (const member of [...this.controllers, ...this.nodes])
        expect(await member.probes(), member.name).toEqual([200, 200]);
      expect(this.controllers.filter(({ leads }) => leads)).toHaveLength(1);
    }, PATIENCE);
  }

  async #expectDelivered(stream: string): Promise<void> {
    const { client } = this.cluster;
    const { metadata, spec, status } = await client.get(NODE_FILE_SETS, { name: stream });
    const { version, failsOn } = versionIn(spec.config.files['main.conf'].content);
    const ready = status?.conditions?.find(({ type }) => type === 'Ready');
    expect(status?.observedGeneration).toBe(metadata.generation);
    if (failsOn !== 'none' && ['Halted', 'NodesFailed'].includes(ready.reason))
      await this.workload.edit(stream);
    expect(ready, `${stream}: ${ready.message}`).toMatchObject({ status: 'True' });
    expect([failsOn, status.readyNodes]).toEqual(['none', this.nodes.length]);
    for (const node of this.nodes) {
      expect(readVersions(node, stream), `${stream} on ${node.name}`).toEqual([version, version]);
      const hidden = readdirSync(join(node.root, 'config', stream)).filter((name) => name.startsWith('..'));
      expect(hidden, 'nothing is left but ..data and its version').toHaveLength(2);
      const { bundle, phase } = reportOf(await client.get(NODE_CONFIG_STATES, node), stream);
      expect(phase).toBe('Ready');
      expect(await client.get(CONTROLLER_REVISIONS, { name: bundle, namespace: 'kcc-system' })).toBeDefined();
    }
  }

  #read(): void {
    for (const node of this.nodes) {
      for (const stream of STREAMS) this.#tryRead(node, () => readVersions(node, stream));
      if (this.runtime) this.#tryRead(node, () => this.runtime.read(node));
    }
    if (this.rescues) this.#tryRead(this.rescues.agent, () => this.rescues.read());
  }

  #tryRead({ name }: Member, read: () => unknown): void {
    try {
      read();
      this.reads++;
    } catch (error) {
      const text = `${name}: ${error.message}`;
      if (!this.misreads.has(text)) this.journal.add({ event: 'note', text });
      this.misreads.add(text);
    }
  }

  #followReports(): void {
    const hasReverted = (state) => reportOf(state, 'service')?.reason === 'ActionFailed';
    const states = new Informer(this.cluster.client, NODE_CONFIG_STATES, {
      onChange: (node, previous, next) => {
        const followed = reportOf(previous, 'service')?.bundle === reportOf(next, 'service')?.bundle;
        if (followed && hasReverted(next) && !hasReverted(previous))
          this.journal.add({ event: 'reverted', node });
      },
    });
    this.#informers.push(states.start());
  }

  #followEvictions(): void {
    const pods = new Informer(this.cluster.client, PODS, {
      onChange: (_key, _previous, pod) => {
        if (pod?.status?.conditions?.some(({ reason }) => reason === 'EvictionByEvictionAPI'))
          this.evicted.add(pod.metadata.uid);
      },
    });
    this.#informers.push(pods.start());
  }
}
