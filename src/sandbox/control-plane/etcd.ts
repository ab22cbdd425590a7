import { randomUUID } from 'node:crypto';
import { cp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Service } from '../service.ts';
import { freePort } from './ports.ts';

/** One etcd member on loopback. It is spoken to through its JSON gateway, since etcdctl may be missing. */
export class Etcd {
  url = '';
  service?: Service;
  readonly #program: string;
  readonly #dir: string;
  readonly #data: string;
  /** Tells ours from another etcd that took the port first. */
  readonly #name = randomUUID();
  #peerUrl = '';

  constructor(program: string, dir: string) {
    this.#program = program;
    this.#dir = dir;
    this.#data = join(dir, 'etcd');
  }

  async choosePorts(): Promise<void> {
    this.url = `http://127.0.0.1:${await freePort()}`;
    this.#peerUrl = `http://127.0.0.1:${await freePort()}`;
  }

  async start(signal?: AbortSignal): Promise<void> {
    const command = [
      this.#program,
      `--name=${this.#name}`,
      `--data-dir=${this.#data}`,
      `--listen-client-urls=${this.url}`,
      `--advertise-client-urls=${this.url}`,
      `--listen-peer-urls=${this.#peerUrl}`,
    ];
    // etcd refuses to start when a variable and a flag both set one thing.
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([key]) => !/^ETCD_(?!UNSUPPORTED)/.test(key)),
    );
    this.service = new Service({ name: 'etcd', command, env, logFile: join(this.#dir, 'etcd.log') });
    await this.service.waitUntil(async () => {
      const { members } = await this.#call<{ members: { name: string }[] }>('cluster/member/list', {});
      return members[0]?.name === this.#name;
    }, signal);
  }

  /** Copies the data of a frozen etcd, which is what a crash would leave. Returns the copy's folder. */
  async snapshot(): Promise<string> {
    const copy = join(this.#dir, `snapshot-${randomUUID()}`);
    this.service?.signal('SIGSTOP');
    await cp(this.#data, copy, { recursive: true }).finally(() => this.service?.signal('SIGCONT'));
    return copy;
  }

  /** Revisions go backwards, as after `etcdutl snapshot restore` without `--bump-revision`. */
  async restore(snapshot: string): Promise<void> {
    await this.service?.kill();
    await rm(this.#data, { recursive: true });
    await cp(snapshot, this.#data, { recursive: true });
    await this.start();
  }

  /** Forgets all history. */
  async compact(): Promise<void> {
    const { header } = await this.#call<{ header: { revision: string } }>('kv/range', { key: 'AA==' });
    await this.#call('kv/compaction', { revision: header.revision }).catch((error: unknown) => {
      if (!String(error).includes('has been compacted')) throw error;
    });
  }

  async #call<T>(path: string, body: object): Promise<T> {
    const request = { method: 'POST', body: JSON.stringify(body), signal: AbortSignal.timeout(10_000) };
    const response = await fetch(`${this.url}/v3/${path}`, request);
    if (!response.ok) throw new Error(`etcd answered ${response.status}: ${await response.text()}`);
    return (await response.json()) as T;
  }
}
