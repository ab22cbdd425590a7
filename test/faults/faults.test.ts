/**
 * Edits and rollouts go on while faults strike. docs/faults.md says what must hold, and how to run this for longer.
 * A seed fixes the faults, their nodes and their lengths. How they fall among the processes' steps varies.
 */
import { cpSync, mkdirSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFailed, onTestFinished } from 'vitest';
import { REAL_SYSTEMD } from '../agent/real-systemd.ts';
import { type Random, seededRandom } from '../support/random.ts';
import { CONTROL_PLANE, describeIf, useCluster } from '../support/suites.ts';
import { audit } from './audit.ts';
import { type Fault, FAULTS } from './faults.ts';
import { Fleet } from './fleet.ts';

const ROUNDS = Number(process.env.KCC_FAULT_ROUNDS ?? 1);
const SEED = Number(process.env.KCC_FAULT_SEED ?? 1);
const CHOSEN = FAULTS.filter(({ name }) => new RegExp(process.env.KCC_FAULTS ?? '').test(name));
const LONG = ROUNDS > 1;
/** 35 s outlasts the time that an agent has to acknowledge a move. */
const LENGTHS_MS = LONG ? [0, 300, 1000, 1000, 2000, 3000, 3000, 6000, 12_000, 35_000] : [1000];
const AT_ONCE = 3;

function shuffled<T>(items: readonly T[], random: Random): T[] {
  const left = [...items];
  return items.map(() => left.splice(random.int(0, left.length - 1), 1)[0]);
}

/** Every fault once, in groups that strike together. */
function deal(random: Random): Fault[][] {
  const groups: Fault[][] = [];
  for (const fault of shuffled(CHOSEN, random)) {
    const fits = (group) =>
      group.length < AT_ONCE && !group.some(({ takes }) => takes.some((one) => fault.takes.includes(one)));
    const group = shuffled(groups, random).find(fits);
    if (group) group.push(fault);
    else groups.push([fault]);
  }
  return groups;
}

async function strike(fleet: Fleet, group: Fault[], random: Random): Promise<void> {
  const nodes = shuffled(fleet.nodes, random);
  const controllersHit = group.some(({ takes }) => takes.includes('controllers'));
  await Promise.all(
    group.map(async ({ name, strike }, i) => {
      const [node, ms] = [nodes[i], random.pick(LENGTHS_MS)];
      fleet.journal.add({ event: 'note', text: `FAULT ${name} (${node.name}, ${ms} ms)` });
      await strike({
        fleet,
        node,
        controllersHit,
        random: seededRandom(random.int(1, 1e9)),
        linger: () => sleep(ms),
      });
      fleet.journal.add({ event: 'note', text: `OVER ${name}` });
    }),
  );
}

function expectNoHarm(fleet: Fleet, maxUnavailable: number): void {
  expect([...fleet.misreads]).toEqual([]);
  const [breach] = audit(fleet.journal.read(), maxUnavailable);
  if (breach) expect.fail(`${breach.text}:\n${fleet.journal.tail(40, breach.line + 1)}`);
  for (const { name, ownEnds } of fleet.agents) expect(ownEnds, `${name} never ends by itself`).toEqual([]);
  for (const end of fleet.controllers.flatMap(({ ownEnds }) => ownEnds))
    expect(end).toEqual({ code: 2, logs: expect.stringMatching(/lost the lease, and ends[^\n]*\n$/) });
}

async function strikeRounds(fleet: Fleet, maxUnavailable: number, random: Random): Promise<void> {
  const edit = () => fleet.startEditing(seededRandom(random.int(1, 1e9)));
  edit();
  for (let round = 0; round < ROUNDS; round++) {
    for (const group of deal(random)) {
      await strike(fleet, group, random);
      // New edits can hide a node that is stuck, so at times the fleet must recover without any.
      if (LONG && random.chance(0.5)) await fleet.stopEditing().then(() => fleet.converge().then(edit));
      await fleet.progress(1);
      expectNoHarm(fleet, maxUnavailable);
    }
  }
}

/** A long run proves nothing about a feature that it never got to. */
function expectAllExercised({ journal, runtime, rescues, evicted, reads }: Fleet): void {
  const changes = (field) => runtime.changes[field] + rescues.runtime.changes[field];
  const counts = {
    faults: journal.read().filter(({ text }) => text?.startsWith('FAULT')).length,
    merges: changes('key'),
    drains: evicted.size,
    rescues: rescues.count,
    rotations: changes('token'),
    actions: journal.count('action'),
    reads,
  };
  console.log(counts);
  for (const [name, count] of Object.entries(counts)) expect(count, name).toBeGreaterThan(0);
}

/** The run's own folder is removed when it ends. */
function keepEvidence(fleet: Fleet): void {
  const dir = mkdtempSync(join(tmpdir(), `kcc-faults-${SEED}-`));
  cpSync(fleet.journal.path, join(dir, 'journal'));
  for (const { name, runs } of fleet.members) {
    mkdirSync(join(dir, name));
    runs.forEach((run, i) => cpSync(run.logFile, join(dir, name, `${i}.log`)));
  }
  console.error(`${fleet.journal.tail(40)}\n\nThe whole journal, and all logs, are in ${dir}`);
}

describeIf([CONTROL_PLANE, ...(LONG ? REAL_SYSTEMD : [])], 'under faults', () => {
  const cluster = useCluster({ audit: false });

  it(
    `files stay whole, the budget holds, each action runs once, and the fleet converges (seed ${SEED})`,
    async () => {
      const random = seededRandom(SEED);
      const [size, maxUnavailable] = SEED % 2 === 1 ? [4, 1] : [6, 2];
      const fleet = new Fleet(cluster, LONG);
      onTestFailed(() => keepEvidence(fleet));
      onTestFinished(() => fleet.stop());
      await fleet.start(size, maxUnavailable);

      const over = new AbortController();
      await Promise.all([
        strikeRounds(fleet, maxUnavailable, random).finally(() => over.abort()),
        fleet.rescues?.repeat(seededRandom(SEED), over.signal),
      ]);
      await fleet.stopEditing();
      await fleet.converge();
      expectNoHarm(fleet, maxUnavailable);

      expect(fleet.reads).toBeGreaterThan(1000);
      if (LONG) expectAllExercised(fleet);
    },
    ROUNDS * 900_000,
  );
});
