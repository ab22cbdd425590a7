import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { NODE_CONFIG_STATES, NODES } from '../api/names.ts';
import type { KubeClient } from '../kube/client.ts';
import { Informer } from '../kube/informer.ts';
import { MAX_AGENTS } from './nodes.ts';
import { Service } from './service.ts';

export interface DaemonOptions {
  /** The command that runs `kcc`. */
  cli: readonly string[];
  dir: string;
  kubeconfig: string;
  /** With none, actions are only logged. */
  allowActions: readonly string[];
  secretNamespaces: readonly string[];
  /** Ends the sandbox, or its start. */
  signal: AbortSignal;
  onWarning: (message: string) => void;
}

/** The controller, and agents that come and go with their Nodes. */
export class Daemons {
  readonly controller: Service;
  readonly #client: KubeClient;
  readonly #options: DaemonOptions;
  readonly #agents = new Map<string, Service>();
  readonly #nodes: Informer;

  constructor(client: KubeClient, options: DaemonOptions) {
    this.#client = client;
    this.#options = options;
    mkdirSync(join(options.dir, 'logs'));
    // With no lease to lose, it outlives a laptop's sleep.
    this.controller = this.#start('the controller', 'controller.log', [
      'controller',
      '--leader-elect=false',
      '--allow-drain',
      '--verify-pods',
      `--secret-namespace=${options.secretNamespaces.join()}`,
    ]);
    this.#nodes = new Informer(client, NODES, { metadataOnly: true }).start();
    this.#nodes.subscribe((node, previous, next) => {
      if (!previous) this.#startAgent(node);
      if (!next) void this.#stopAgent(node);
    });
  }

  get nodes(): string[] {
    return [...this.#agents.keys()];
  }

  /** An agent reports as soon as it sees the NodeConfigState that the controller has made for it. */
  async untilReady(): Promise<void> {
    const { signal } = this.#options;
    await this.#nodes.whenSynced(signal);
    for (const [name, agent] of this.#agents) {
      const state = (): Promise<{ status?: object } | undefined> =>
        this.#client.get(NODE_CONFIG_STATES, { name });
      await this.controller.waitUntil(async () => (await state()) !== undefined, signal);
      await agent.waitUntil(async () => (await state())?.status !== undefined, signal);
    }
  }

  async stop(): Promise<void> {
    this.#nodes.stop();
    await Promise.all([this.controller.kill(), ...this.nodes.map((node) => this.#stopAgent(node))]);
  }

  #startAgent(node: string): void {
    const { dir, allowActions, onWarning, signal } = this.#options;
    if (this.#agents.size >= MAX_AGENTS)
      return onWarning(`${node} gets no agent: a sandbox runs at most ${MAX_AGENTS}`);
    const root = join(dir, 'nodes', node);
    const actions =
      allowActions.length > 0 ? allowActions.map((kind) => `--allow-action=${kind}`) : ['--log-actions'];
    const flags = [
      `--node-name=${node}`,
      `--root=${root}`,
      `--host-root=${join(root, 'host')}`,
      '--allow-path=/',
    ];
    const agent = this.#start(`the agent of ${node}`, `agent-${node}.log`, ['agent', ...flags, ...actions]);
    this.#agents.set(node, agent);
    void agent.exited.then(async (code) => {
      if (code !== 0 && this.#agents.get(node) === agent && !signal.aborted)
        onWarning(await agent.describeEnd());
    });
  }

  /** Not a kill: an agent ends the commands that it has started. */
  async #stopAgent(node: string): Promise<void> {
    const agent = this.#agents.get(node);
    this.#agents.delete(node);
    await agent?.stop();
  }

  #start(name: string, log: string, args: string[]): Service {
    const { cli, dir, kubeconfig } = this.#options;
    const command = [...cli, ...args, `--kubeconfig=${kubeconfig}`, '--http-addr=off'];
    return new Service({ name, command, logFile: join(dir, 'logs', log) });
  }
}
