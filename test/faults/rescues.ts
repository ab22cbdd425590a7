/**
 * One more node for long runs, with a real systemd and a stream of its own. Again and again, its agent is killed in the middle
 * of a bad change, and stays away until systemd has rescued the node. That takes a minute, in which the other faults go on.
 */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { reportOf } from '../../src/api/kinds/node-config-state.ts';
import { NODE_CONFIG_STATES, NODE_FILE_SETS } from '../../src/api/names.ts';
import { bootSystemd } from '../agent/real-systemd.ts';
import type { Cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import type { Random } from '../support/random.ts';
import { tempDir } from '../support/temp-dir.ts';
import type { Journal } from './journal.ts';
import { Member } from './member.ts';
import { Runtime, type Values } from './runtime.ts';
import { POOL_LABEL } from './workload.ts';

/** Of the stream, its unit and its pool. */
const NAME = 'guarded';
const NODE = { name: 'node-systemd', hostRoot: '/' };
/** Several faults in a row may keep the controllers away. */
const PATIENCE = { timeoutMs: 300_000, intervalMs: 500 };

/** Both append the two values to a file. The probe fails if either is bad. */
const NOTE = 'values=$(tail -qn1 "$1/etc/config.toml" "$1/etc/token"); note() { echo $values >>"$1"; }';
const PROGRAM = `${NOTE}\nnote "$1/starts"\nexec sleep infinity`;
const PROBE = `${NOTE}\ncase $values in *bad*) exit 1 ;; esac\nnote "$1/passes"`;
const lineOf = ({ key, token }: Values): string => `key = "${key}" token ${token}`;

export class Rescues {
  readonly runtime: Runtime;
  agent: Member;
  /** Those that were seen through to the end. */
  count = 0;
  readonly #dir = tempDir({ program: PROGRAM, starts: '', passes: '' });
  readonly #wanted: Values = { key: '0', token: '0' };
  #systemd: Awaited<ReturnType<typeof bootSystemd>>;

  constructor(
    readonly cluster: Cluster,
    readonly journal: Journal,
  ) {
    const folder = join(this.#dir, 'etc');
    this.runtime = new Runtime(cluster, { name: NAME, pool: NAME, nodes: [NODE], folder });
  }

  async start(): Promise<void> {
    const [{ cluster }, dir] = [this, this.#dir];
    const { units, enter, stop } = (this.#systemd = await bootSystemd(dir));
    onTestFinished(stop);
    writeFileSync(
      join(units, `${NAME}.service`),
      `[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/sh ${dir}/program ${dir}\nStandardOutput=null\n`,
    );
    this.agent = new Member(NODE.name, await cluster.proxy(), () => [
      ...['agent', `--node-name=${NODE.name}`, `--root=${dir}/kcc`, `--allow-path=${dir}/etc`],
      ...['--allow-action=exec', '--allow-action=systemd', ...enter.map((word) => `--exec-prefix=${word}`)],
    ]);
    await cluster.addNode(NODE.name, { [POOL_LABEL]: NAME });
    // These timeouts give the shortest countdown that there is.
    await this.runtime.create({
      onChange: [{ systemd: { unit: NAME }, timeout: '10s' }],
      health: { exec: { command: ['sh', '-ec', PROBE, 'sh', dir] }, timeout: '20s' },
    });
    // Without a budget of its own, this node would use up the fleet's one drain at a time.
    await cluster.apply({
      apiVersion: 'nodeconfig.dev/v1alpha1',
      kind: 'NodeDisruptionBudget',
      metadata: { name: NAME },
      spec: { nodeLabelSelector: `${POOL_LABEL}=${NAME}`, maxUnavailable: 1 },
    });
    this.agent.start();
    await this.#converge();
  }

  read(): Values {
    return this.runtime.read(NODE);
  }

  /** The bad change is a merge and a rotation by turns. The last rescue is seen through after `signal` has aborted. */
  async repeat(random: Random, signal: AbortSignal): Promise<void> {
    do {
      const field = this.count % 2 === 0 ? 'key' : 'token';
      await this.#rescueFrom(field, random);
      this.#wanted[field] = `${this.count + 1}`;
      await this.#converge();
      this.count++;
    } while (!signal.aborted);
  }

  async #rescueFrom(field: keyof Values, random: Random): Promise<void> {
    const { agent, journal } = this;
    const restores = journal.count('restored');
    const bad = (this.#wanted[field] = `bad-${this.count}`);
    await this.#editUntil(() => eventually(() => this.read()[field] === bad, { timeoutMs: 1000 }));
    // Before the action, during it, or during the probe.
    await sleep(random.pick([0, 50, 200, 2000]));
    await agent.end();
    journal.add({ event: 'note', text: `RESCUE of ${NODE.name} from the ${field} ${bad}` });

    const good = this.#lines('passes').at(-1);
    await eventually(() => existsSync(join(this.#dir, 'kcc/state/rescue', NAME, 'done')), PATIENCE);
    expect(lineOf(this.read()), 'the files after a rescue').toBe(good);
    await this.#expectRunning(good);
    const starts = this.#lines('starts');
    agent.start();
    journal.add({ event: 'note', text: `RESCUED ${NODE.name}` });

    // A restore of etcd may take the bad release away, or bring an earlier one back.
    const isRestored = () => journal.count('restored') > restores;
    await eventually(() => isRestored() || this.#expectHalted(), PATIENCE);
    if (!isRestored()) expect(this.#lines('starts'), 'no restart follows a rescue').toEqual(starts);
  }

  async #expectHalted(): Promise<void> {
    const { client } = this.cluster;
    const report = reportOf(await client.get(NODE_CONFIG_STATES, NODE), NAME);
    const { conditions } = (await client.get(NODE_FILE_SETS, { name: NAME })).status;
    expect(
      conditions.find(({ type }) => type === 'Stalled'),
      JSON.stringify(report),
    ).toMatchObject({
      reason: 'Halted',
      message: expect.stringContaining('Rescued'),
    });
  }

  async #converge(): Promise<void> {
    await this.#editUntil(async () => {
      await this.runtime.expectDelivered();
      expect([lineOf(this.read()), this.#lines('passes').at(-1)]).toEqual(
        Array(2).fill(lineOf(this.#wanted)),
      );
      expect(existsSync(join(this.#dir, 'kcc/state/rescue', NAME)), 'a rescue is left').toBe(false);
    });
    await this.#expectRunning(lineOf(this.#wanted));
  }

  /** A fault may lose the edit, so it is made again and again, as a GitOps tool would. */
  #editUntil(check: () => Promise<unknown>): Promise<unknown> {
    return eventually(() => this.runtime.edit(this.#wanted).then(check), PATIENCE);
  }

  #expectRunning(values: string): Promise<void> {
    return eventually(async () => {
      const { stdout } = await this.#systemd.systemctl('is-active', NAME);
      expect([stdout, this.#lines('starts').at(-1)], 'the unit').toEqual(['active\n', values]);
    });
  }

  #lines(file: string): string[] {
    return readFileSync(join(this.#dir, file), 'utf8').split('\n').slice(0, -1);
  }
}
