/**
 * A stream for long runs, with the features that keep state of their own. It merges a key into a file that each node came
 * with, delivers a secret, and drains the node for every change.
 */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { ConfigStream } from '../../src/api/kinds/config-stream.ts';
import { CORDON_ANNOTATION, NODE_FILE_SETS, NODES, PODS, SECRETS } from '../../src/api/names.ts';
import type { Cluster } from '../support/cluster.ts';
import { POOL_LABEL } from './workload.ts';

const apiVersion = 'nodeconfig.dev/v1alpha1';
const namespace = 'default';

/** What the merged key and the secret hold. */
export type Values = Record<'key' | 'token', string>;
type Host = { name: string; hostRoot: string };

export interface RuntimeOptions {
  name: string;
  /** The value of the nodes' `POOL_LABEL`. */
  pool: string;
  nodes: readonly Host[];
  /** Where the files go, as the nodes see it. */
  folder: string;
}

const configOn = (node: string, key: string): string =>
  `# from the image\nnode = "${node}"\nkey = "${key}"\n`;

export class Runtime {
  static readonly CONTROLLER_FLAGS = ['--allow-drain', `--secret-namespace=${namespace}`];
  /** How often a reader found a new value on some node. */
  readonly changes = { key: 0, token: 0 };
  readonly #lastRead = new Map<string, Values>();
  #version = 0;

  constructor(
    readonly cluster: Cluster,
    readonly options: RuntimeOptions,
  ) {}

  async create(spec: ConfigStream['spec']): Promise<void> {
    const { name, nodes, folder } = this.options;
    for (const node of nodes) {
      mkdirSync(join(node.hostRoot, folder), { recursive: true });
      writeFileSync(join(node.hostRoot, folder, 'config.toml'), configOn(node.name, 'shipped'));
    }
    await this.cluster.apply([
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace } },
      { apiVersion, kind: 'ConfigStream', metadata: { name }, spec: { ...spec, drain: {} } },
    ]);
  }

  /** Puts a pod on each node that takes one, and sets both values. By default both are new. */
  async edit(
    { key, token }: Values = { key: `${++this.#version}`, token: `${this.#version}` },
  ): Promise<void> {
    const { client } = this.cluster;
    const { name, pool, folder } = this.options;
    const nodeLabelSelector = `${POOL_LABEL}=${pool}`;
    const nodes = await client.list(NODES, { labelSelector: nodeLabelSelector });
    const open = nodes.filter(({ spec }) => !spec.unschedulable);
    await Promise.allSettled(open.map(({ metadata }) => this.#addPod(metadata.name)));

    const apply = (resource, object) =>
      client.patch(resource, object.metadata, object, { type: 'apply', retry: false });
    await apply(SECRETS, {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name, namespace, annotations: { 'nodeconfig.dev/streams': name } },
      data: { token: btoa(`token ${token}\n`) },
    });
    const files = {
      'config.toml': { path: join(folder, 'config.toml'), merge: true, data: { key } },
      token: { path: join(folder, 'token'), secret: { name, namespace, key: 'token' } },
    };
    const spec = { stream: name, nodeLabelSelector, config: { files } };
    await apply(NODE_FILE_SETS, { apiVersion, kind: 'NodeFileSet', metadata: { name }, spec });
  }

  #addPod(nodeName: string): Promise<unknown> {
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'app', uid: 'app', controller: true },
    ];
    return this.cluster.client.create(PODS, {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: nodeName, namespace, ownerReferences },
      spec: {
        nodeName,
        terminationGracePeriodSeconds: 0,
        containers: [{ name: 'main', image: 'example.com/app' }],
      },
    });
  }

  /** Throws unless both files are whole, and the node's own lines untouched. */
  read({ name, hostRoot }: Host): Values {
    const [config, secret] = ['config.toml', 'token'].map((file) =>
      readFileSync(join(hostRoot, this.options.folder, file), 'utf8'),
    );
    const values = { key: /key = "(.+)"/.exec(config)?.[1], token: /^token (.+)\n$/.exec(secret)?.[1] };
    if (config !== configOn(name, values.key)) throw new Error(`config.toml is ${JSON.stringify(config)}`);
    if (!values.token) throw new Error(`token is ${JSON.stringify(secret)}`);
    const last = this.#lastRead.get(name) ?? values;
    for (const field of ['key', 'token']) if (last[field] !== values[field]) this.changes[field]++;
    this.#lastRead.set(name, values);
    return values;
  }

  /** Each node has what the API holds, and takes pods again. */
  async expectDelivered(): Promise<void> {
    const { client } = this.cluster;
    const { name, nodes } = this.options;
    const [{ metadata, spec, status }, secret] = await Promise.all([
      client.get(NODE_FILE_SETS, { name }),
      client.get(SECRETS, { name, namespace }),
    ]);
    const ready = status.conditions.find(({ type }) => type === 'Ready');
    expect(status.observedGeneration).toBe(metadata.generation);
    expect(ready, `${name}: ${ready.message}`).toMatchObject({ status: 'True' });
    const wanted = [spec.config.files['config.toml'].data.key, atob(secret.data.token)];
    for (const node of nodes) {
      const { key, token } = this.read(node);
      expect([key, `token ${token}\n`], `${name} on ${node.name}`).toEqual(wanted);
      const stored = await client.get(NODES, node);
      expect(
        [stored.spec.unschedulable, stored.metadata.annotations?.[CORDON_ANNOTATION]],
        `the cordon of ${node.name}`,
      ).toEqual([undefined, undefined]);
    }
  }
}
