/** A test node: namespaces and cgroups of its own, with systemd as process 1, and containerd and a kubelet as units. */
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../../support/cli.ts';
import { buildImages } from './images.ts';
import { located } from './needs.ts';
import { hold, outputOf, script, soon, type Held } from './programs.ts';
import { ID_FILE, installDebian, writeSettings } from './root.ts';
import { addressOf, GATEWAY, type Site } from './site.ts';

/** Runs its arguments only where it finds the id that it is given as `$0`. */
const ONLY_ON_THE_NODE = `[ "$(cat ${ID_FILE})" = "$0" ] || { echo 'not on the test node' >&2; exit 125; }; exec "$@"`;

/** Throws unless the process is in the node with that id, and shares none of the namespaces that matter with us. */
export function assertInNode(pid: number, id: string): void {
  for (const kind of ['pid', 'mnt', 'net']) {
    if (readlinkSync(`/proc/${pid}/ns/${kind}`) === readlinkSync(`/proc/self/ns/${kind}`)) {
      throw new Error(`process ${pid} is in this machine's ${kind} namespace`);
    }
  }
  if (readFileSync(`/proc/${pid}/root${ID_FILE}`, 'utf8') !== id) {
    throw new Error(`process ${pid} is in another test node`);
  }
}

export class TestNode {
  readonly name: string;
  readonly id = `kcc-test-${randomUUID()}`;
  readonly #number: number;
  readonly #site: Site;
  /** The running boot. */
  #boot?: Held;
  #supervising?: Promise<void>;
  #stopped = false;

  constructor(site: Site, number: number) {
    this.name = `node-${number}`;
    this.#number = number;
    this.#site = site;
  }

  /** Returns once containerd runs and has the images. From then on, the node boots again whenever it shuts down. */
  async start(credentials: { token: string; caFile: string }): Promise<void> {
    const { name, id } = this;
    const settings = writeSettings({ number: this.#number, name, id, ...credentials });
    const images = await buildImages();
    const layers = `${settings}:${await installDebian()}`;
    const disk = join(this.#site.disks, name);
    const args = [layers, disk, images, located('kubelet'), addressOf(this.#number), GATEWAY];
    await this.#powerOn(args);
    this.#supervising = this.#supervise(args);
    await soon(() => this.run('systemctl', 'is-active', 'containerd'), 60_000);
    for (const archive of readdirSync(images)) {
      await this.run('ctr', '--namespace=k8s.io', 'images', 'import', `/images/${archive}`);
    }
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#boot?.release();
    await this.#supervising;
  }

  /** Runs a program on the node, and returns its output. It is checked from outside and from inside to be there. */
  async run(...command: string[]): Promise<string> {
    const enter = [`--target=${this.#init()}`, '--all', '--root', '--wd', '--'];
    const guarded = ['/usr/bin/env', '-i', 'PATH=/usr/sbin:/usr/bin', 'sh', '-c', ONLY_ON_THE_NODE, this.id];
    return outputOf(await runProgram('nsenter', [...enter, ...guarded, ...command], { timeoutMs: 180_000 }));
  }

  /** Where to look at a node's file from outside. Never write there: an absolute link leads out of the node. */
  path(onNode: string): string {
    return join(`/proc/${this.#init()}/root`, onNode);
  }

  read(onNode: string): string {
    return readFileSync(this.path(onNode), 'utf8');
  }

  async write(onNode: string, text: string): Promise<void> {
    await this.run('sh', '-c', 'mkdir -p "$(dirname "$0")" && printf %s "$1" >"$0"', onNode, text);
  }

  bootId(): string {
    return this.read('/proc/sys/kernel/random/boot_id');
  }

  /** Shuts the node down in good order, and returns when it has begun to boot again. */
  async reboot(): Promise<void> {
    const before = this.bootId();
    await this.run('systemctl', '--no-block', 'start', 'reboot.target');
    await soon(() => this.bootId() !== before);
  }

  async #powerOn(args: string[]): Promise<void> {
    const command = ['bash', script('confine.sh'), this.id, 'bash', script('boot.sh'), ...args];
    this.#boot = await hold('nsenter', this.#site.enter(...command));
    await this.#site.plugIn(this.#number, await soon(() => this.#firstProcess(), 60_000));
  }

  async #supervise(args: string[]): Promise<void> {
    for (;;) {
      await (this.#stopped ? this.#boot?.release() : this.#boot?.ended);
      this.#boot = undefined;
      if (this.#stopped) return;
      await this.#powerOn(args);
    }
  }

  /** The id that the node's process 1 has on this machine. */
  #firstProcess(): number {
    const parent = this.#boot?.firstLine;
    const pid = parent && Number(readFileSync(`/proc/${parent}/task/${parent}/children`, 'utf8'));
    if (!pid) throw new Error(`${this.name} is down`);
    return pid;
  }

  #init(): number {
    const pid = this.#firstProcess();
    assertInNode(pid, this.id);
    return pid;
  }
}
