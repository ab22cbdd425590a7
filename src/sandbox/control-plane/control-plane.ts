import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect } from '../../kube/connection/connect.ts';
import { Service } from '../service.ts';
import type { Binaries } from './binaries.ts';
import { Etcd } from './etcd.ts';
import { freePort, onFreePorts } from './ports.ts';

export interface ControlPlaneOptions {
  binaries: Binaries;
  /** Takes all data and logs. The caller removes it. */
  dir: string;
  /** More users than `admin`, with their groups. */
  users?: Record<string, string[]>;
  apiServerArgs?: string[];
  signal?: AbortSignal;
}

/** A real etcd and kube-apiserver on loopback. With no controller manager, nothing collects garbage. */
export class ControlPlane {
  readonly etcd: Etcd;
  /** The administrator's. */
  readonly kubeconfig: string;
  readonly caFile: string;
  /** By user. */
  readonly tokens = new Map<string, string>();
  port = 0;
  apiServer?: Service;
  readonly #options: ControlPlaneOptions;

  private constructor(options: ControlPlaneOptions) {
    this.#options = options;
    this.etcd = new Etcd(options.binaries.etcd, options.dir);
    this.kubeconfig = join(options.dir, 'kubeconfig');
    this.caFile = join(options.dir, 'certs', 'apiserver.crt');
  }

  static async start(options: ControlPlaneOptions): Promise<ControlPlane> {
    const plane = new ControlPlane(options);
    try {
      await plane.#writeSecrets();
      await onFreePorts(async () => {
        await plane.etcd.choosePorts();
        await plane.etcd.start(options.signal);
      });
      await onFreePorts(async () => {
        plane.port = await freePort();
        await plane.writeKubeconfig(plane.kubeconfig);
        await plane.startApiServer();
      });
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  /** Another token gives another user, and another port leads through a proxy. */
  async writeKubeconfig(
    file: string,
    { token = this.tokens.get('admin'), port = this.port } = {},
  ): Promise<void> {
    const name = 'kcc-sandbox';
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [
        { name, cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority': this.caFile } },
      ],
      users: [{ name, user: { token } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
      'current-context': name,
    };
    await writeFile(file, `${JSON.stringify(config, null, 2)}\n`, { mode: 0o600 });
  }

  async startApiServer(): Promise<void> {
    const { binaries, dir, apiServerArgs = [], signal } = this.#options;
    const command = [
      binaries.apiServer,
      `--etcd-servers=${this.etcd.url}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--secure-port=${this.port}`,
      `--cert-dir=${join(dir, 'certs')}`,
      `--token-auth-file=${join(dir, 'tokens.csv')}`,
      '--authorization-mode=Node,RBAC',
      `--service-account-key-file=${join(dir, 'sa.key')}`,
      `--service-account-signing-key-file=${join(dir, 'sa.key')}`,
      `--service-account-issuer=https://127.0.0.1:${this.port}`,
      '--service-cluster-ip-range=10.96.0.0/12',
      '--allow-privileged',
      // Without a controller manager to create the default ServiceAccount, that plugin refuses every pod.
      ...(apiServerArgs.includes('--enable-admission-plugins=ServiceAccount')
        ? []
        : ['--disable-admission-plugins=ServiceAccount']),
      ...apiServerArgs,
    ];
    this.apiServer = new Service({
      name: 'kube-apiserver',
      command,
      logFile: join(dir, 'kube-apiserver.log'),
    });
    await this.apiServer.waitUntil(() => this.#isReady(), signal);
  }

  /** A kill, since a graceful end waits a minute for open watches. */
  async stopApiServer(): Promise<void> {
    await this.apiServer?.kill();
  }

  async restartApiServer(): Promise<void> {
    await this.stopApiServer();
    await this.startApiServer();
  }

  /** Takes the cluster back to an `etcd.snapshot()`, with the API server stopped, as Kubernetes requires. */
  async restore(snapshot: string): Promise<void> {
    await this.stopApiServer();
    await this.etcd.restore(snapshot);
    await this.startApiServer();
  }

  async stop(): Promise<void> {
    await Promise.all([this.stopApiServer(), this.etcd.service?.kill()]);
  }

  async #writeSecrets(): Promise<void> {
    const { dir, users } = this.#options;
    const lines = Object.entries({ admin: ['system:masters'], ...users }).map(([user, groups]) => {
      this.tokens.set(user, randomUUID());
      return `${this.tokens.get(user)},${user},${user},"${groups.join(',')}"\n`;
    });
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    await mkdir(dir, { recursive: true, mode: 0o700 });
    await writeFile(join(dir, 'tokens.csv'), lines.join(''), { mode: 0o600 });
    await writeFile(join(dir, 'sa.key'), privateKey.export({ type: 'sec1', format: 'pem' }), { mode: 0o600 });
  }

  /** A new client each time, since the server writes its certificate only as it starts. */
  async #isReady(): Promise<boolean> {
    const client = await connect({ kubeconfig: this.kubeconfig, requestTimeoutMs: 5000 });
    try {
      await client.request('GET', '/readyz', { retry: false });
      await client.request('GET', '/api/v1/namespaces/default', { retry: false });
      return true;
    } finally {
      client.close();
    }
  }
}
