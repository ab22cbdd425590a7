/** A stream with one NodeFileSet for all nodes, which a measure edits. */
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, watch } from 'node:fs';
import { join } from 'node:path';
import type { NodeFileSetStatus } from '../../src/api/kinds/node-file-set.ts';
import { NODE_FILE_SETS, POLICIES } from '../../src/api/names.ts';
import { apiVersionOf, type KubeObject, type Resource } from '../../src/api/object.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { eventually } from '../../test/support/eventually.ts';
import { range } from './nodes.ts';

export const FILE = 'app.conf';
export const PATIENCE = { timeoutMs: 600_000, intervalMs: 100 };

/** About 2 KB. */
export function contentOf(version: number | string): string {
  return `version = ${version}\n${range(80)
    .map((i) => `setting.number.${i} = ${i * 977}\n`)
    .join('')}`;
}

export function objectOf(resource: Resource, name: string, spec: object): KubeObject {
  return { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata: { name }, ...{ spec } };
}

export function fileSetOf(name: string, stream: string, content: string, more: object = {}): KubeObject {
  return objectOf(NODE_FILE_SETS, name, { stream, config: { files: { [FILE]: { content } } }, ...more });
}

/** A policy that gives one node other content. */
export function policyFor(node: string, stream: string, value: string): KubeObject {
  const plaintext = [{ operator: 'replace', path: `/files/${FILE}/content`, value }];
  return objectOf(POLICIES, node, { stream, targetNodes: { nodeNames: [node] }, overriders: { plaintext } });
}

/** Text that compresses no better than a key or a certificate does. */
export function noise(seed: string, length: number): string {
  return createHash('shake256', { outputLength: (length * 3) / 4 })
    .update(seed)
    .digest('base64');
}

/** How a FileSet's one file is written, if it isn't plain text. */
export interface FileKind {
  contentOf(version: number): string;
  /** The file's other fields. */
  settings?: object;
  /** Without it, every node gets the file. */
  nodeLabelSelector?: string;
}

export class FileSet {
  readonly name: string;
  readonly #client: KubeClient;
  readonly #kind: FileKind;
  #version = 0;

  constructor(client: KubeClient, name = 'app', kind: FileKind = { contentOf }) {
    this.#client = client;
    this.name = name;
    this.#kind = kind;
  }

  /** What the next edit writes. */
  get nextContent(): string {
    return this.#kind.contentOf(this.#version + 1);
  }

  edit(): Promise<void> {
    return this.put({ content: this.nextContent, ...this.#kind.settings });
  }

  /** Replaces the file, or creates the target with it. */
  async put(file: object): Promise<void> {
    const object = objectOf(NODE_FILE_SETS, this.name, {
      stream: this.name,
      nodeLabelSelector: this.#kind.nodeLabelSelector,
      config: { files: { [FILE]: file } },
    });
    if (++this.#version === 1) await this.#client.create(NODE_FILE_SETS, object);
    else await this.#client.patch(NODE_FILE_SETS, object.metadata, object);
  }

  /** Waits until the status counts `nodes` that were given the last edit, or that have loaded it. */
  async until(count: 'updatedNodes' | 'readyNodes', nodes: number): Promise<void> {
    await eventually(async () => {
      const { metadata, status } =
        (await this.#client.get<KubeObject & { status?: NodeFileSetStatus }>(NODE_FILE_SETS, this)) ?? {};
      return status?.observedGeneration === metadata?.generation && status?.[count] === nodes;
    }, PATIENCE);
  }
}

/** Resolves once the stream's file under an agent's root reads as `content`. The stream's folder must exist. */
export function onDisk(root: string, stream: string, content: string): Promise<void> {
  const folder = join(root, 'config', stream);
  const file = join(folder, FILE);
  return new Promise((resolve, reject) => {
    const watcher = watch(folder, { signal: AbortSignal.timeout(PATIENCE.timeoutMs) }, () => {
      if (!existsSync(file) || readFileSync(file, 'utf8') !== content) return;
      resolve();
      watcher.close();
    });
    watcher.on('error', reject).on('close', () => reject(new Error(`${file} never got its new content`)));
  });
}
