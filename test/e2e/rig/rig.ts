/** A whole cluster. The control plane runs on loopback, and the nodes at a site of their own. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CONFIG_MAPS, NODES, PODS } from '../../../src/api/names.ts';
import type { NodeObject } from '../../../src/api/node.ts';
import type { Condition, KubeObject } from '../../../src/api/object.ts';
import { Service } from '../../../src/sandbox/service.ts';
import { Cluster } from '../../support/cluster.ts';
import { KCC_IMAGE } from './images.ts';
import { located } from './needs.ts';
import { TestNode } from './node.ts';
import { outputOf, soon } from './programs.ts';
import { API_ADDRESS, Site } from './site.ts';

export interface Pod extends KubeObject {
  spec?: { nodeName?: string };
  status?: { conditions?: Condition[]; containerStatuses?: { restartCount: number }[] };
}

export function isReady({ metadata, status }: Pod): boolean {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return ready?.status === 'True' && !metadata.deletionTimestamp;
}

/** Several rigs may be starting beside this one. */
const PATIENT = { timeoutMs: 240_000 };

const userOf = ({ name }: TestNode): string => `system:node:${name}`;

export class Rig {
  readonly cluster = new Cluster();
  readonly site = new Site();
  readonly nodes: [TestNode, ...TestNode[]];

  constructor(size = 3) {
    const others = Array.from({ length: size - 1 }, (_, i) => new TestNode(this.site, i + 2));
    this.nodes = [new TestNode(this.site, 1), ...others];
  }

  async start(): Promise<void> {
    const { cluster, site, nodes } = this;
    // The nodes' files inherit it, and the controller runs as another user.
    process.umask(0o022);
    const users = Object.fromEntries(nodes.map((node) => [userOf(node), ['system:nodes']]));
    await cluster.start({
      crds: 'none',
      users,
      apiServerArgs: ['--enable-admission-plugins=ServiceAccount'],
    });
    const { caFile, port, tokens } = cluster.plane;
    this.#startComponent('kube-scheduler');
    // With an account for each of its controllers, as on a real cluster, so that our policies meet their real rights.
    this.#startComponent(
      'kube-controller-manager',
      `--root-ca-file=${caFile}`,
      '--use-service-account-credentials',
      // It creates this folder, by default beneath /usr.
      `--flex-volume-plugin-dir=${join(cluster.dir, 'volume-plugins')}`,
    );

    await site.start();
    await site.relay(API_ADDRESS, 443, port);
    await Promise.all(nodes.map((node) => node.start({ token: tokens.get(userOf(node)) ?? '', caFile })));
    await Promise.all(nodes.map((node) => soon(() => this.takesPods(node))));
  }

  async stop(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.stop()));
    await this.site.stop();
    await this.cluster.stop();
  }

  /** Whether its Node is Ready, and has no taint. */
  async takesPods({ name }: TestNode): Promise<boolean> {
    const node = await this.cluster.client.get<NodeObject>(NODES, { name });
    return node !== undefined && isReady(node as Pod) && !node.spec?.taints?.length;
  }

  /** Returns the output, and throws if it fails. */
  async kubectl(...args: string[]): Promise<string> {
    return outputOf(await this.cluster.kubectl(args, PATIENT));
  }

  /** Returns once pods can start in it. */
  async addNamespace(name: string): Promise<void> {
    const { client } = this.cluster;
    await this.cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    await soon(() => client.request('GET', `/api/v1/namespaces/${name}/serviceaccounts/default`));
    await soon(async () => !!(await client.get(CONFIG_MAPS, { name: 'kube-root-ca.crt', namespace: name })));
  }

  /** As the docs say to. It doesn't wait for the pods. */
  async install(...flags: string[]): Promise<void> {
    const input = outputOf(await this.cluster.kcc(['manifests', '--image', KCC_IMAGE, ...flags], PATIENT));
    outputOf(await this.cluster.kubectl(['apply', '--server-side', '-f', '-'], { ...PATIENT, input }));
  }

  pods(namespace: string, labelSelector?: string): Promise<Pod[]> {
    return this.cluster.client.list<Pod>(PODS, { namespace, labelSelector });
  }

  /** Waits until there are just this many such pods, and all are ready. */
  readyPods(count: number, namespace: string, labelSelector?: string): Promise<Pod[]> {
    return soon(async () => {
      const pods = await this.pods(namespace, labelSelector);
      if (pods.length === count && pods.every(isReady)) return pods;
      throw new Error(`expected ${count} ready pods: ${JSON.stringify(pods.map(({ status }) => status))}`);
    });
  }

  /** The lines that a pod has printed, less containerd's prefix. */
  logOf({ metadata: { namespace, name, uid }, spec }: Pod): string[] {
    const node = this.nodes.find((one) => one.name === spec?.nodeName);
    if (!node) return [];
    const folder = node.path(`/var/log/pods/${namespace}_${name}_${uid}`);
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) =>
      file.endsWith('.log'),
    );
    const text = files.sort().map((file) => readFileSync(join(folder, file), 'utf8'));
    return text.join('').match(/(?<=^\S+ std\w+ F ).*/gm) ?? [];
  }

  #startComponent(name: string, ...args: string[]): void {
    const { kubeconfig, dir, processes } = this.cluster;
    const command = [
      located(name),
      `--kubeconfig=${kubeconfig}`,
      '--leader-elect=false',
      '--secure-port=0',
      ...args,
    ];
    processes.push(new Service({ name, command, logFile: join(dir, `${name}.log`) }));
  }
}
