/** A cluster whose controller and agents can each be of any build. It knows only their commands, files and API. */
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Service } from '../../src/sandbox/service.ts';
import { runProgram } from '../support/cli.ts';
import { Cluster } from '../support/cluster.ts';
import { isolatedEnv } from '../support/environment.ts';
import { eventually } from '../support/eventually.ts';
import { tempDir } from '../support/temp-dir.ts';
import type { Build } from './released.ts';

const API = 'nodeconfig.dev/v1alpha1';
export const NODES = ['n1', 'n2', 'n3'];

export const until = (check) => eventually(check, { timeoutMs: 90_000, intervalMs: 200 });

const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);

export class Fleet {
  readonly cluster = new Cluster();
  readonly dir = tempDir();
  readonly #daemons = new Map<string, Service>();
  #syncs = 0;

  async start(build: Build) {
    await this.cluster.start({ crds: 'none', audit: false });
    await this.installCrds(build);
    await this.cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kcc-system' } });
    for (const node of NODES) {
      mkdirSync(this.path(node, ''), { recursive: true });
      await this.cluster.addNode(node, { name: node });
    }
    await Promise.all([this.runController(build), this.runAgents(build)]);
  }

  async installCrds({ crds }: Build) {
    const texts = readdirSync(crds).map((file) => readFileSync(join(crds, file), 'utf8'));
    for (const text of texts)
      if (text.includes('kind: CustomResourceDefinition')) await this.cluster.apply(text);
  }

  runController(build: Build) {
    return this.#run('controller', build, ['controller']);
  }

  stopController() {
    return this.#daemons.get('controller').stop();
  }

  async runAgents(build: Build, nodes = NODES) {
    const run = (node) =>
      this.#run(node, build, [
        'agent',
        `--node-name=${node}`,
        `--root=${join(this.dir, node, 'kcc')}`,
        `--host-root=${join(this.dir, node, 'host')}`,
        '--allow-path=/etc',
        '--allow-action=exec',
      ]);
    await Promise.all(nodes.map(run));
  }

  /** Gives the command's output, and expects it to succeed. */
  async kcc({ cli }: Build, ...args: string[]) {
    const env = { KUBECONFIG: this.cluster.kubeconfig };
    const { code, stdout, stderr } = await runProgram(process.execPath, [cli, ...args], { env });
    expect(code, `kcc ${args.join(' ')}: ${stdout}${stderr}`).toBe(0);
    return stdout;
  }

  /** A stream whose action notes what it loads, and whose probe fails while a file says `bad`. */
  putStream(name: string, spec = {}) {
    const note = 'echo "$(cat "$KCC_DIR/app.conf" || echo nothing)" >> "$1/$KCC_NODE.$KCC_STREAM"';
    return this.cluster.apply({
      apiVersion: API,
      kind: 'ConfigStream',
      metadata: { name },
      spec: {
        onChange: [{ exec: { command: ['sh', '-c', note, 'sh', this.dir] } }],
        health: { exec: { command: ['sh', '-c', '! grep bad "$KCC_DIR/app.conf"'] }, timeout: '1s' },
        rollout: { maxUnavailable: 3 },
        ...spec,
      },
    });
  }

  /** One file that goes to `/etc/STREAM.conf`, and one that is rendered from data. */
  putFiles(stream: string, content: string, spec = {}) {
    const files = {
      'app.conf': { content, path: `/etc/${stream}.conf` },
      'node.toml': { template: true, data: { node: '${{ node.name }}', limits: { files: 1024 } } },
    };
    return this.cluster.apply({
      apiVersion: API,
      kind: 'NodeFileSet',
      metadata: { name: stream },
      spec: { stream, config: { files }, ...spec },
    });
  }

  api(method, path: string, options?) {
    return this.cluster.client.request(method, `/apis/${API}/${path}`, options);
  }

  patch(plural: string, name: string, body) {
    return this.cluster.client.patch(
      { group: 'nodeconfig.dev', version: 'v1alpha1', plural },
      { name },
      body,
    );
  }

  /** The reason of a target's Ready condition, once that is about its present spec. */
  async reason(name: string) {
    const { metadata, status } = await this.api('GET', `nodefilesets/${name}`);
    const ready = status?.conditions?.find(({ type }) => type === 'Ready');
    return status?.observedGeneration === metadata.generation ? ready?.reason : undefined;
  }

  async states() {
    return (await this.api('GET', 'nodeconfigstates')).items;
  }

  /**
   * Returns once the controller has planned each of these targets, and a new file has reached every agent. So
   * whatever a daemon would do on starting has begun by then.
   */
  async sync(targets: string[]) {
    const round = ++this.#syncs;
    for (const name of targets)
      await this.patch('nodefilesets', name, { spec: { revisionHistoryLimit: 10 + round } });
    for (const name of targets) await until(async () => (await this.reason(name)) !== undefined);
    await this.putStream('beacon', { onChange: undefined, health: undefined, rollout: undefined });
    await this.putFiles('beacon', `round ${round}`);
    await until(async () => expect(await this.reason('beacon')).toBe('Loaded'));
  }

  path(node: string, name: string) {
    return join(this.dir, node, 'host', 'etc', name);
  }

  plant(stream: string, content: string, mode: number) {
    for (const node of NODES) writeFileSync(this.path(node, `${stream}.conf`), content, { mode });
  }

  /** What each node has at the stream's path. */
  contents(stream: string) {
    return NODES.map((node) => read(this.path(node, `${stream}.conf`)));
  }

  stats(stream: string) {
    return NODES.map((node) => {
      const { ino, mode, mtimeMs } = statSync(this.path(node, `${stream}.conf`));
      return { ino, mode: mode & 0o777, mtimeMs };
    });
  }

  /** For each node, what the stream's action has loaded there so far. */
  actions(stream: string) {
    return NODES.map((node) => (read(join(this.dir, `${node}.${stream}`)) ?? '').trim().split('\n').join());
  }

  logs() {
    return this.cluster.processes
      .map((daemon) => `--- ${daemon.name}\n${daemon.logs().slice(-3000)}`)
      .join('\n');
  }

  async #run(name: string, { cli }: Build, args: string[]) {
    await this.#daemons.get(name)?.stop();
    const daemon = new Service({
      name: `${name} (${cli})`,
      command: [process.execPath, cli, ...args, '--http-addr=127.0.0.1:0'],
      env: isolatedEnv({ KUBECONFIG: this.cluster.kubeconfig }),
      logFile: join(tempDir(), 'log'),
    });
    this.#daemons.set(name, daemon);
    this.cluster.processes.push(daemon);
  }
}
