/** Each kind of fault. It ends by itself, and checks meanwhile what the probes say. */
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { CONTROLLER_REVISIONS, NODE_CONFIG_STATES, TYPE_LABEL } from '../../src/api/names.ts';
import { eventually } from '../support/eventually.ts';
import type { Random } from '../support/random.ts';
import { type Fleet, type FleetNode, PATIENCE, SMALL_DISKS } from './fleet.ts';
import type { Member } from './member.ts';
import { STREAMS } from './workload.ts';

export interface Strike {
  fleet: Fleet;
  random: Random;
  /** No other fault has this node meanwhile. */
  node: FleetNode;
  /** Whether a fault of the same moment keeps the controllers from watching. */
  controllersHit: boolean;
  /** Lets the fault last for a while. */
  linger: () => Promise<void>;
}

export interface Fault {
  name: string;
  /** What it needs to itself. Faults that share nothing strike together. */
  takes: ('server' | 'controllers')[];
  strike: (strike: Strike) => Promise<unknown>;
}

/** Alive whatever happens to the API server, and ready only while in touch with it. */
const [READY, NOT_READY] = [
  [200, 200],
  [200, 503],
];

async function expectProbes(members: readonly Member[], codes: number[]): Promise<void> {
  await Promise.all(
    members.map((member) =>
      eventually(async () => expect(await member.probes(), member.name).toEqual(codes), PATIENCE),
    ),
  );
}

/** Mostly strikes a node in the middle of its action, since a random moment would seldom do. */
async function aim({ fleet, node, random }: Strike): Promise<void> {
  const from = fleet.journal.read().length;
  const acts = () =>
    fleet.journal.read().some((l, i) => i >= from && l.event === 'action' && l.node === node.name);
  for (let waits = random.chance(0.75) ? 100 : 0; waits > 0 && !acts(); waits--) await sleep(30);
  await sleep(random.int(0, 250));
}

function onNetwork(name: string, harm: (member: Member) => void, codes?: number[]): Fault {
  return {
    name,
    takes: ['controllers'],
    async strike(strike) {
      const members = [strike.node, await strike.fleet.leader()];
      await aim(strike);
      members.forEach(harm);
      await Promise.all([strike.linger(), codes && expectProbes(members, codes)]);
      for (const { proxy } of members) proxy.heal();
    },
  };
}

const DAMAGE: ((bytes: Buffer, random: Random) => Buffer)[] = [
  (bytes, random) => bytes.subarray(0, random.int(0, bytes.length - 2)),
  (bytes) => Buffer.alloc(bytes.length),
  (bytes) => Buffer.from(bytes.toString().replace('"mode":420', '"mode":421')),
];

export const FAULTS: Fault[] = [
  {
    name: 'kill the leader',
    takes: ['controllers'],
    async strike(strike) {
      const leader = await strike.fleet.leader();
      await aim(strike);
      await leader.end();
      leader.start();
    },
  },
  {
    name: 'pause the leader past its lease',
    takes: ['controllers'],
    async strike(strike) {
      const leader = await strike.fleet.leader();
      const other = strike.fleet.controllers.find((controller) => controller !== leader);
      await aim(strike);
      const paused = leader.process;
      paused.signal('SIGSTOP');
      await eventually(() => other.leads || !paused.running, PATIENCE);
      await strike.linger();
      paused.signal('SIGCONT');
      await eventually(() => !paused.running, PATIENCE);
    },
  },
  {
    name: 'kill an agent',
    takes: [],
    async strike(strike) {
      await aim(strike);
      await strike.node.end();
      await strike.linger();
      strike.node.start();
    },
  },
  {
    name: 'stop an agent',
    takes: [],
    async strike(strike) {
      const { fleet, node } = strike;
      await node.probes();
      await aim(strike);
      expect(await node.end('stop')).toBe(0);
      fleet.journal.add({ event: 'stopped', node: node.name });
      node.start();
    },
  },
  {
    name: "corrupt an agent's state",
    takes: [],
    async strike(strike) {
      const { fleet, node, random } = strike;
      await aim(strike);
      await node.end();
      for (const path of [...STREAMS, 'runtime'].map((stream) => join(node.root, 'state/streams', stream))) {
        if (existsSync(path)) writeFileSync(path, random.pick(DAMAGE)(readFileSync(path), random));
      }
      const [marker, hash] = ['loaded/service', 'config/service/.hash'].map((path) =>
        readFileSync(join(node.root, path), 'utf8'),
      );
      fleet.journal.add({ event: 'corrupted', node: node.name, loaded: marker === hash });
      node.start();
      await expectProbes([node], READY);
    },
  },
  {
    name: 'restart the API server',
    takes: ['server', 'controllers'],
    async strike(strike) {
      const { cluster, nodes, controllers } = strike.fleet;
      await aim(strike);
      await cluster.plane.stopApiServer();
      await Promise.all([strike.linger(), expectProbes([...nodes, ...controllers], NOT_READY)]);
      await cluster.plane.startApiServer();
    },
  },
  {
    name: 'restore etcd from a snapshot',
    takes: ['server', 'controllers'],
    async strike({ fleet, random }) {
      const { plane } = fleet.cluster;
      const moveOn = () => Promise.all(STREAMS.map((stream) => fleet.workload.edit(stream)));
      // An edit after the restore would make up for a node that has missed it.
      await fleet.stopEditing();
      await fleet.converge();
      await moveOn();
      await sleep(random.int(0, 800));
      const snapshot = await plane.etcd.snapshot();
      await Promise.all([fleet.progress(fleet.nodes.length - 1), moveOn()]);
      if (random.chance(0.5)) await fleet.converge();
      await plane.stopApiServer();
      fleet.journal.add({ event: 'restored' });
      await fleet.workload.withSlowActions(async () => {
        await plane.restore(snapshot);
        await expectProbes(fleet.nodes, READY);
        await sleep(1000);
      });
      rmSync(snapshot, { recursive: true });
      await fleet.converge();
      fleet.startEditing(random);
    },
  },
  {
    name: 'compact etcd',
    takes: ['server'],
    strike: ({ fleet }) => fleet.cluster.plane.etcd.compact(),
  },
  {
    name: 'delete NodeConfigStates',
    takes: ['server'],
    async strike(strike) {
      const { fleet, node, random } = strike;
      await fleet.workload.withSlowActions(async () => {
        await aim(strike);
        for (const { name } of random.chance(0.5) ? [node] : fleet.nodes) {
          fleet.journal.add({ event: 'state-lost', node: name, seen: !strike.controllersHit });
          await fleet.cluster.client.delete(NODE_CONFIG_STATES, { name });
        }
        await strike.linger();
      });
    },
  },
  {
    name: 'delete all bundles',
    takes: ['server'],
    async strike(strike) {
      const { client } = strike.fleet.cluster;
      await aim(strike);
      const bundles = await client.list(CONTROLLER_REVISIONS, { labelSelector: `${TYPE_LABEL}=bundle` });
      await Promise.all(bundles.map(({ metadata }) => client.delete(CONTROLLER_REVISIONS, metadata)));
    },
  },
  {
    name: 'cut all connections',
    takes: [],
    async strike(strike) {
      await aim(strike);
      for (const { proxy } of strike.fleet.members) proxy.cut();
    },
  },
  onNetwork('refuse connections', ({ proxy }) => proxy.refuse(), NOT_READY),
  onNetwork('stall connections', ({ proxy }) => proxy.stall(), NOT_READY),
  onNetwork('silence open connections', ({ proxy }) => proxy.blackhole()),
  onNetwork('throttle connections', ({ proxy }) => proxy.throttle(8000)),
];

const FULL_DISK: Fault = {
  name: 'fill a disk',
  takes: [],
  async strike(strike) {
    const { fleet, node } = strike;
    await aim(strike);
    fleet.journal.add({ event: 'full', node: node.name });
    const filler = join(node.disk, 'filler');
    // The agent frees a little now and then, which another program would take too.
    const fill = () =>
      expect(() => writeFileSync(filler, Buffer.alloc(2 ** 20), { flag: 'a' })).toThrow('ENOSPC');
    fill();
    const filling = setInterval(fill, 50);
    try {
      await strike.linger();
      await expectProbes([node], READY);
    } finally {
      clearInterval(filling);
    }
    rmSync(filler);
    fleet.journal.add({ event: 'room', node: node.name });
  },
};
if (SMALL_DISKS.met) FAULTS.push(FULL_DISK);
