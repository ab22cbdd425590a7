import { readdirSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { builtInCrds } from '../../src/api/crds.ts';
import { DEFAULT_NAMESPACE, KATALYST_GROUP, NODES } from '../../src/api/names.ts';
import type { NodeObject } from '../../src/api/node.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { CONTROLLER_NODE_OPTIONS } from '../../src/install/workloads.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import { ensureNamespace } from '../../src/kube/namespace.ts';
import { applyObjects } from '../../src/sandbox/apply.ts';
import type { Binaries } from '../../src/sandbox/control-plane/binaries.ts';
import { ControlPlane } from '../../src/sandbox/control-plane/control-plane.ts';
import type { Service } from '../../src/sandbox/service.ts';
import { auditArgs, readWrites, type Write } from './audit.ts';
import { runCli, type RunOptions, runProgram, type RunResult, startCli } from './cli.ts';
import { controlPlaneBinaries, SHARED } from './environment.ts';
import { startProxy, type TcpProxy } from './tcp-proxy.ts';
import { tempDir } from './temp-dir.ts';

export interface ClusterOptions {
  /** `katalyst` is ours, with Katalyst's own in place of those in its group. */
  crds?: 'ours' | 'katalyst' | 'none';
  /** More users than `admin`, with their groups: see `kubeconfigFor`. */
  users?: Record<string, string[]>;
  /** False spares the API server its audit log, which `writes` reads. */
  audit?: boolean;
  apiServerArgs?: string[];
}

export type AgentProcess = Service & { root: string; hostRoot: string };

function objectsIn(yaml: string): KubeObject[] {
  return parseAllDocuments(yaml, { intAsBigInt: true }).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    const object = document.toJS() as (KubeObject & { items?: KubeObject[] }) | null;
    return object?.items ?? object ?? [];
  });
}

/** A control plane, and the processes that run against it. */
export class Cluster {
  readonly dir = tempDir();
  /** All that were started, ended ones too. */
  readonly processes: Service[] = [];
  plane!: ControlPlane;
  /** The administrator's, with the user agent `test`. */
  client!: KubeClient;
  readonly #proxies: TcpProxy[] = [];
  #binaries?: Binaries;

  get kubeconfig(): string {
    return this.plane.kubeconfig;
  }

  async start({
    crds = 'ours',
    users,
    audit = true,
    apiServerArgs = [],
  }: ClusterOptions = {}): Promise<this> {
    const { dir } = this;
    const binaries = (this.#binaries = controlPlaneBinaries());
    if (!binaries) throw new Error('etcd and kube-apiserver are missing: set KUBEBUILDER_ASSETS');
    const args = [...(audit ? auditArgs(dir) : []), ...apiServerArgs];
    this.plane = await ControlPlane.start({ binaries, dir, users, apiServerArgs: args });
    this.client = await connect({ kubeconfig: this.kubeconfig, userAgent: 'test' });
    if (crds !== 'none') await this.installCrds(crds);
    return this;
  }

  async stop(): Promise<void> {
    await this.killProcesses();
    this.client?.close();
    await Promise.all([...this.#proxies.map((proxy) => proxy.close()), this.plane?.stop()]);
    await rm(this.dir, { recursive: true, force: true });
  }

  async killProcesses(): Promise<void> {
    await Promise.all(this.processes.map((process) => process.kill()));
  }

  /** Makes the controller's namespace too. */
  async installCrds(whose: 'ours' | 'katalyst' = 'ours'): Promise<void> {
    const dir = join(SHARED, 'katalyst', 'crds');
    const ours = builtInCrds().filter((crd) => whose === 'ours' || crd.spec.group !== KATALYST_GROUP);
    const files = whose === 'ours' ? [] : readdirSync(dir);
    await this.apply([...ours, ...files.flatMap((file) => objectsIn(readFileSync(join(dir, file), 'utf8')))]);
    await ensureNamespace(this.client, DEFAULT_NAMESPACE);
  }

  /** A server-side apply: a field that an earlier call set, and this one doesn't, is removed. Text is YAML 1.2. */
  apply(manifests: string | object | readonly object[]): Promise<KubeObject[]> {
    const objects =
      typeof manifests === 'string' ? objectsIn(manifests) : ([manifests].flat() as KubeObject[]);
    return applyObjects(this.client, objects);
  }

  addNode(
    name: string,
    labels: Record<string, string> = {},
    rest: Partial<NodeObject> = {},
  ): Promise<NodeObject> {
    const metadata = { ...rest.metadata, name, labels };
    return this.client.create(NODES, { apiVersion: 'v1', kind: 'Node', ...rest, metadata });
  }

  kubectl(args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
    const env = { KUBECONFIG: this.kubeconfig, KUBECACHEDIR: join(this.dir, 'kubectl'), ...options.env };
    return runProgram(this.#binaries?.kubectl ?? 'kubectl', args, { ...options, env });
  }

  /** Runs the CLI against this cluster. */
  kcc(args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
    return runCli(args, { ...options, env: { KUBECONFIG: this.kubeconfig, ...options.env } });
  }

  /** It doesn't wait for the process to be ready. `args` come last, so they can override a flag. */
  startController(args: readonly string[] = []): Service {
    return this.#startDaemon('controller', ['controller', ...args], {
      NODE_OPTIONS: CONTROLLER_NODE_OPTIONS,
    });
  }

  /** A node keeps its folders when its agent is started again. */
  startAgent(node: string, args: readonly string[] = []): AgentProcess {
    const [root, hostRoot] = [join(this.dir, 'nodes', node, 'kcc'), join(this.dir, 'nodes', node, 'host')];
    const flags = ['--node-name', node, '--root', root, '--host-root', hostRoot];
    return Object.assign(this.#startDaemon(`agent ${node}`, ['agent', ...flags, ...args]), {
      root,
      hostRoot,
    });
  }

  restartApiServer(): Promise<void> {
    return this.plane.restartApiServer();
  }

  /** For one of `users`, who has no rights until a test binds some. */
  kubeconfigFor(user: string): Promise<string> {
    const token = this.plane.tokens.get(user);
    if (!token) throw new Error(`start the cluster with { users: { '${user}': [] } }`);
    return this.kubeconfigWith({ token });
  }

  async kubeconfigWith(options: { token?: string; port?: number }): Promise<string> {
    const file = join(tempDir(), 'kubeconfig');
    await this.plane.writeKubeconfig(file, options);
    return file;
  }

  /** A token of an existing ServiceAccount. One that is bound to a pod carries the name of the pod's node. */
  async serviceAccountToken(namespace: string, name: string, pod?: string): Promise<string> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    const body = { spec: { boundObjectRef: pod && { apiVersion: 'v1', kind: 'Pod', name: pod } } };
    return (await this.client.request<{ status: { token: string } }>('POST', path, { body })).status.token;
  }

  /** A proxy before the API server, and the administrator's kubeconfig that leads through it. */
  async proxy(): Promise<TcpProxy & { kubeconfig: string }> {
    const proxy = await startProxy(this.plane.port);
    this.#proxies.push(proxy);
    return Object.assign(proxy, { kubeconfig: await this.kubeconfigWith({ port: proxy.port }) });
  }

  /** Every write so far, refused ones too, by user agents that start so: `kcc-controller`, `kcc-agent`. */
  writes(userAgent = ''): Write[] {
    return readWrites(this.dir).filter((write) => write.userAgent.startsWith(userAgent));
  }

  #startDaemon(
    name: string,
    [command = '', ...args]: readonly string[],
    env: NodeJS.ProcessEnv = {},
  ): Service {
    const daemon = startCli(
      [command, '--http-addr', '127.0.0.1:0', ...args],
      { KUBECONFIG: this.kubeconfig, ...env },
      name,
    );
    this.processes.push(daemon);
    return daemon;
  }
}

export async function startCluster(options?: ClusterOptions): Promise<Cluster> {
  const cluster = new Cluster();
  return cluster.start(options).catch(async (error: unknown) => {
    await cluster.stop();
    throw error;
  });
}
