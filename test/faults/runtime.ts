/**
 * A third stream for long runs, with the features that keep state of their own. It merges a key into a file that each node
 * came with, delivers a secret, and drains the node for every change.
 */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { CORDON_ANNOTATION, NODE_FILE_SETS, NODES, PODS } from '../../src/api/names.ts';
import type { Cluster } from '../support/cluster.ts';
import type { FleetNode } from './fleet.ts';

const NAME = 'runtime';
const apiVersion = 'nodeconfig.dev/v1alpha1';
const SECRETS = { group: '', version: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };
const ID = { name: NAME, namespace: 'default' };
const [CONFIG, TOKEN] = ['/etc/runtime/config.toml', '/etc/runtime/token'];

const configOn = (node: string, version: unknown): string =>
  `# from the image\nnode = "${node}"\nversion = ${version}\n`;

export class Runtime {
  static readonly CONTROLLER_FLAGS = ['--allow-drain', `--secret-namespace=${ID.namespace}`];
  /** How many pods have been put on nodes. Each but a node's first replaces one that was evicted. */
  pods = 0;
  #version = 0;

  constructor(
    readonly cluster: Cluster,
    readonly nodes: readonly FleetNode[],
  ) {}

  async create(): Promise<void> {
    for (const { name, hostRoot } of this.nodes) {
      mkdirSync(dirname(join(hostRoot, CONFIG)), { recursive: true });
      writeFileSync(join(hostRoot, CONFIG), configOn(name, 0));
    }
    await this.cluster.apply([
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...ID, name: 'default' } },
      {
        apiVersion,
        kind: 'ConfigStream',
        metadata: { name: NAME },
        spec: { drain: {}, rollout: { maxUnavailable: 2 } },
      },
    ]);
    await this.edit();
  }

  /** Rotates the secret, changes the key, and puts a pod on each node that takes one. */
  async edit(): Promise<void> {
    const { client } = this.cluster;
    const [version, options] = [++this.#version, { type: 'apply', retry: false }];
    const metadata = { ...ID, annotations: { 'nodeconfig.dev/streams': NAME } };
    await client.patch(
      SECRETS,
      ID,
      { apiVersion: 'v1', kind: 'Secret', metadata, data: { token: btoa(`token ${version}`) } },
      options,
    );
    const files = {
      'config.toml': { path: CONFIG, merge: true, data: { version } },
      token: { path: TOKEN, secret: { ...ID, key: 'token' } },
    };
    const target = {
      apiVersion,
      kind: 'NodeFileSet',
      metadata: { name: NAME },
      spec: { stream: NAME, config: { files } },
    };
    await client.patch(NODE_FILE_SETS, target.metadata, target, options);
    const open = (await client.list(NODES)).filter(({ spec }) => !spec.unschedulable);
    await Promise.allSettled(open.map(({ metadata: { name } }) => this.#addPod(name)));
  }

  async #addPod(nodeName: string): Promise<void> {
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: NAME, uid: NAME, controller: true },
    ];
    await this.cluster.client.create(PODS, {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...ID, name: nodeName, ownerReferences },
      spec: {
        nodeName,
        terminationGracePeriodSeconds: 0,
        containers: [{ name: 'main', image: 'example.com/app' }],
      },
    });
    this.pods++;
  }

  /** Throws unless both files are whole, and the node's own lines untouched. Gives the version of each. */
  read({ name, hostRoot }: FleetNode): string[] {
    const [config, token] = [CONFIG, TOKEN].map((path) => readFileSync(join(hostRoot, path), 'utf8'));
    const version = /version = (\d+)/.exec(config)?.[1];
    if (config !== configOn(name, version)) throw new Error(`${CONFIG} is ${JSON.stringify(config)}`);
    if (!/^token \d+$/.test(token)) throw new Error(`${TOKEN} is ${JSON.stringify(token)}`);
    return [version, token];
  }

  async expectDelivered(): Promise<void> {
    const { client } = this.cluster;
    const [{ spec, status }, secret] = await Promise.all([
      client.get(NODE_FILE_SETS, { name: NAME }),
      client.get(SECRETS, ID),
    ]);
    const ready = status.conditions.find(({ type }) => type === 'Ready');
    expect(ready, `${NAME}: ${ready.message}`).toMatchObject({ status: 'True' });
    const wanted = [String(spec.config.files['config.toml'].data.version), atob(secret.data.token)];
    for (const node of this.nodes) {
      expect(this.read(node), `${NAME} on ${node.name}`).toEqual(wanted);
      const stored = await client.get(NODES, node);
      expect(
        [stored.spec.unschedulable, stored.metadata.annotations?.[CORDON_ANNOTATION]],
        `the cordon of ${node.name}`,
      ).toEqual([undefined, undefined]);
    }
  }
}
