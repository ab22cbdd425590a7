/** Where the nodes of one rig stand: a network and a disk, in namespaces of their own, so that rigs never meet. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, type Server, type Socket } from 'node:net';
import { runProgram } from '../../support/cli.ts';
import { tempDir } from '../../support/temp-dir.ts';
import { hold, outputOf, script, type Held } from './programs.ts';

/** The address of the Service `kubernetes`. Nodes and pods reach the API server there. */
export const API_ADDRESS = '10.96.0.1';
export const GATEWAY = '192.0.2.1';
export const addressOf = (node: number): string => `192.0.2.${10 + node}`;
export const podRangeOf = (node: number): string => `10.244.${node}.0/24`;

export class Site {
  /** Empty, but in the site's own namespace. */
  readonly disks = tempDir();
  readonly #relays: Server[] = [];
  readonly #sockets = new Set<Socket>();
  #holder?: Held;

  async start(): Promise<void> {
    const command = ['bash', script('site.sh'), this.disks, API_ADDRESS, GATEWAY];
    this.#holder = await hold('unshare', ['--mount', '--net', ...command]);
    void this.#holder.ended.then(() => (this.#holder = undefined));
  }

  async stop(): Promise<void> {
    this.#relays.forEach((relay) => relay.close());
    this.#sockets.forEach((socket) => socket.destroy());
    await this.#holder?.release();
  }

  /** The arguments with which `nsenter` runs a command at the site. */
  enter(...command: string[]): string[] {
    if (!this.#holder) throw new Error("the site isn't running");
    return [`--target=${this.#holder.pid}`, '--mount', '--net', '--', ...command];
  }

  /** Joins the network namespace of that process to the bridge, as this node's. */
  async plugIn(node: number, pid: number): Promise<void> {
    const link = `node${node}`;
    // The link of its last boot goes with that namespace, but not at once.
    await runProgram('nsenter', this.enter('ip', 'link', 'delete', link));
    const input = [
      `link add ${link} type veth peer name eth0 address 02:00:00:00:01:0${node} netns ${pid}`,
      `link set ${link} master bridge up`,
      `route replace ${podRangeOf(node)} via ${addressOf(node)}`,
    ].join('\n');
    outputOf(await runProgram('nsenter', this.enter('ip', '-batch', '-'), { input }));
  }

  /**
   * Lets the nodes reach a port of this machine's loopback, at one of the site's addresses. A socket belongs to the
   * namespace that it was made in, so one made inside and handed out joins the two.
   */
  async relay(address: string, port: number, toPort: number): Promise<void> {
    const listen = `const s = net.createServer().listen(+process.argv[2], process.argv[1], () => process.send('', s, () => process.exit()))`;
    const args = this.enter(process.execPath, '-e', listen, address, String(port));
    const child = spawn('nsenter', args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
    const [, relay] = (await once(child, 'message')) as [unknown, Server];
    this.#relays.push(relay);
    relay.on('connection', (inside) => {
      const outside = connect(toPort, '127.0.0.1');
      for (const [from, to] of [
        [inside, outside],
        [outside, inside],
      ] as const) {
        this.#sockets.add(from.setNoDelay());
        from
          .on('error', () => to.destroy())
          .on('close', () => this.#sockets.delete(from))
          .pipe(to);
      }
    });
  }
}
