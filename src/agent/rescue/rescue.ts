/**
 * A revert that the agent leaves with systemd, in case a change takes the agent down. In state/rescue/<stream>/:
 *
 *     plan -> plan-<random>/     what to do (plan.ts)
 *     delay                      how long the countdown lasts, from its start or from a boot
 *     armed | fired | done       the token
 *     boot-id                    the boot that the rescue ended with a reboot, if it has one
 *
 * systemd renames `armed` to fire, and the agent deletes it to call the rescue off, so only one of them succeeds.
 * Everything outside the agent's root is reached through commands, so the agent's pod needs no mount for it.
 */
import fs from 'node:fs';
import { basename, join } from 'node:path';
import type { Logger } from 'pino';
import { messageOf } from '../../api/result.ts';
import type { AgentContext } from '../context.ts';
import {
  entryAt,
  ifPresent,
  makeFreshFolder,
  namesIn,
  removeTree,
  replaceFile,
  sha256,
  syncFolder,
  textImage,
} from '../disk/durable.ts';
import { writePlan, type RescuePlan } from './plan.ts';
import { BOOT_UNITS, BOOT_WANTS, bootFilesOf, countdownUnit, fireUnit, RUNTIME_UNITS } from './unit-files.ts';

/** Added to the timeouts of the agent's work. A countdown lasts at least twice this, which covers a pod's restart. */
export const RESCUE_GRACE_MS = 30_000;
/** Each of a rescue's actions has a timeout of its own, so this is only a last resort. */
const FINISH_TIMEOUT_MS = 600_000;

export class Rescue {
  private readonly folder: string;
  private readonly onNode: string;
  private readonly name: string;
  /** By path, the checksums of what the plan takes for the agent's work. */
  private expected = new Map<string, string[]>();
  private renewal?: NodeJS.Timeout;
  private renewing?: Promise<void>;

  constructor(
    private readonly context: AgentContext,
    private readonly stream: string,
    private readonly log: Logger,
  ) {
    this.folder = join(context.places.rescues, stream);
    this.onNode = join(context.nodePlaces.rescues, stream);
    // A stream's name may be longer than a unit's.
    this.name = `kcc-rescue-${sha256(this.onNode).slice(0, 12)}`;
  }

  get armed(): boolean {
    return this.has('armed');
  }

  get fired(): boolean {
    return this.has('fired') || this.has('done');
  }

  get rebootedFrom(): string | undefined {
    return ifPresent(() => fs.readFileSync(join(this.folder, 'boot-id'), 'utf8'))?.trim();
  }

  /** Whether the plan that this process set would put the path back, if it had this content. */
  expects(path: string, content: Buffer | undefined): boolean {
    return this.expected.get(path)?.includes(sha256(content ?? '')) ?? false;
  }

  /** Sets the rescue, or replaces its plan. The agent needs `busyMs` for its work. Throws if it can't be set. */
  async arm(rescue: RescuePlan, busyMs: number): Promise<void> {
    const { folder, onNode, name, stream, context } = this;
    if (!context.reachesNode)
      throw new Error("commands don't run on the node: --host-root needs --exec-prefix");
    if (!(await context.runner.command(['test', '-d', RUNTIME_UNITS])).ok)
      throw new Error("the node doesn't run systemd");
    const plan = await makeFreshFolder(folder, 'plan-');
    await writePlan(rescue, name, plan, join(onNode, basename(plan)));
    fs.symlinkSync(basename(plan), `${plan}.link`);
    fs.renameSync(`${plan}.link`, join(folder, 'plan'));
    this.expected = new Map(
      rescue.paths.map(({ path, written }) => [path, written.map((each) => sha256(each ?? ''))]),
    );
    for (const old of namesIn(folder))
      if (old.startsWith('plan-') && old !== basename(plan)) removeTree(join(folder, old));

    const [link = '', countdown = '', fire = ''] = bootFilesOf(name);
    await this.put(basename(countdown), countdownUnit(name, stream, onNode));
    await this.put(basename(fire), fireUnit(name, stream, onNode));
    await this.setDelay(busyMs);
    if (!this.armed && !this.fired) await this.put('armed', '');
    await this.run('mkdir', '-p', BOOT_WANTS);
    await this.run('cp', join(onNode, basename(countdown)), join(onNode, basename(fire)), BOOT_UNITS);
    // Not `systemctl enable`, after which systemd asks for a daemon-reload.
    await this.run('ln', '-sfT', countdown, link);
    await this.run('sync', countdown, fire, BOOT_UNITS, BOOT_WANTS);
    await this.restartCountdown(busyMs);
  }

  /** Starts the countdown anew, if the rescue is set. */
  async postpone(busyMs = 0): Promise<void> {
    if (!this.armed) return;
    try {
      // On a full disk, the last delay serves again.
      await this.setDelay(busyMs).catch(() => undefined);
      await this.restartCountdown(busyMs);
    } catch (error) {
      this.log.warn(`cannot postpone the rescue: ${messageOf(error)}`);
    }
  }

  /** False if it is too late, because the rescue has fired. */
  async disarm(): Promise<boolean> {
    if (!entryAt(this.folder)) return true;
    ifPresent(() => fs.unlinkSync(join(this.folder, 'armed')));
    await syncFolder(this.folder);
    return !this.fired;
  }

  /** Waits for a rescue that has fired, and tells whether it got to its end. */
  async finish(): Promise<boolean> {
    const start = ['systemctl', 'start', `${this.name}-fire.service`];
    if (this.has('fired')) await this.context.runner.command(start, FINISH_TIMEOUT_MS);
    return this.has('done');
  }

  /** Takes away all that there is of the rescue. */
  async clear(): Promise<void> {
    await this.leave();
    if (!entryAt(this.folder)) return;
    try {
      await this.disarm();
      // The units' text is written before anything goes to the node.
      if (this.has(`${this.name}.service`)) {
        await this.context.runner.command(['systemctl', 'stop', `${this.name}.service`]);
        await this.context.runner.command(['systemctl', 'reset-failed', `${this.name}.service`]);
        const removed = await this.context.runner.command(['rm', '-f', ...bootFilesOf(this.name)]);
        if (!removed.ok) this.log.warn(`the rescue is off, but its units stay in ${BOOT_UNITS}`);
      }
      removeTree(this.folder);
    } catch (error) {
      this.log.warn(`cannot tidy up after the rescue: ${messageOf(error)}`);
    }
  }

  /** Lets the countdown run out, unless an agent comes back. */
  async leave(): Promise<void> {
    await this.renewing;
    clearTimeout(this.renewal);
  }

  private async setDelay(busyMs: number): Promise<void> {
    const { rescueGraceMs: graceMs } = this.context;
    await this.put('delay', `KCC_RESCUE_SECONDS=${(Math.max(busyMs, graceMs) + graceMs) / 1000}\n`);
  }

  /** An agent that is alive renews the countdown, since it may have to wait for a turn or for a full disk. */
  private async restartCountdown(busyMs: number): Promise<void> {
    clearTimeout(this.renewal);
    const dueMs = Math.min(Math.max(busyMs, this.context.rescueGraceMs), 2 ** 30);
    this.renewal = setTimeout(() => void (this.renewing = this.postpone()), dueMs).unref();
    await this.run('systemctl', 'restart', `${this.name}.service`);
  }

  private has(file: string): boolean {
    return entryAt(join(this.folder, file)) !== undefined;
  }

  private put(file: string, text: string): Promise<void> {
    return replaceFile(join(this.folder, file), textImage(text));
  }

  private async run(...command: string[]): Promise<void> {
    const verdict = await this.context.runner.command(command);
    if (!verdict.ok) throw new Error([verdict.message, verdict.output].filter(Boolean).join(': '));
  }
}
