/** The two streams that are edited throughout a run. Each version's files can be told from every other's. */
import { rmSync, writeFileSync } from 'node:fs';
import { CONFIG_STREAMS, NODE_FILE_SETS } from '../../src/api/names.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import type { Journal } from './journal.ts';

/** `service` has an action, and so a budget. `notes` has neither. */
export const STREAMS = ['service', 'notes'];
/** The streams select the pool `fleet`. A target with a secret may select by no other kind of label. */
export const POOL_LABEL = 'node-restriction.kubernetes.io/pool';
const apiVersion = 'nodeconfig.dev/v1alpha1';

/** `failsOn` is a node, or `all`. */
export function filesOf(version: number, failsOn = 'none'): Record<string, string> {
  const text = (name) => `${version} ${failsOn}\n${`${name} of version ${version}\n`.repeat(300)}`;
  const names = ['main.conf', 'side.conf', ...(version % 3 === 0 ? ['extra.conf'] : [])];
  return Object.fromEntries(names.map((name) => [name, text(name)]));
}

export function versionIn(text: string): { version: number; failsOn: string } {
  const [version, failsOn] = text.split(/\s/, 2);
  return { version: Number(version), failsOn };
}

export const hostPathOf = (stream: string): string => `/etc/${stream}/main.conf`;

const PRELUDE = `
read -r version failsOn <"$KCC_DIR/main.conf"
journal=$1
say() { echo '{"event":"'$1'","node":"'$KCC_NODE'","agent":"'$AGENT_ID'","version":'$version'}' >>"$journal"; }`;
/** It takes a while, so that faults find it running, and nodes that move at once overlap. */
const ACTION = `${PRELUDE}
say action
sleep 0.2
for _ in $(seq 30); do [ -e "$journal.slow" ] || break; sleep 0.2; done
case $failsOn in all | "$KCC_NODE") say failed; exit 1 ;; esac
say done`;
const PROBE = `${PRELUDE}\nsay probe`;

export class Workload {
  #version = 0;

  constructor(
    readonly client: KubeClient,
    readonly journal: Journal,
  ) {}

  async create(maxUnavailable: number): Promise<void> {
    const exec = (script) => ({ command: ['sh', '-ec', script, 'sh', this.journal.path] });
    const service = { onChange: [{ exec: exec(ACTION) }], health: { exec: exec(PROBE) } };
    const specs = { service: { ...service, rollout: { maxUnavailable } }, notes: {} };
    for (const name of STREAMS) {
      const stream = { apiVersion, kind: 'ConfigStream', metadata: { name }, spec: specs[name] };
      await this.client.create(CONFIG_STREAMS, stream);
      await this.edit(name);
    }
  }

  /** Meanwhile an action takes up to 6 s, so a node that moves out of turn is sure to overlap another. */
  async withSlowActions(job: () => Promise<unknown>): Promise<void> {
    const flag = `${this.journal.path}.slow`;
    writeFileSync(flag, '');
    await job().finally(() => rmSync(flag, { force: true }));
  }

  /** Versions keep rising, even when etcd goes back. */
  async edit(stream: string, failsOn?: string): Promise<void> {
    const version = ++this.#version;
    const files = Object.entries(filesOf(version, failsOn)).map(([name, content]) => [
      name,
      { content, path: name === 'main.conf' ? hostPathOf(stream) : undefined },
    ]);
    const metadata = { name: stream };
    const spec = {
      stream,
      nodeLabelSelector: `${POOL_LABEL}=fleet`,
      config: { files: Object.fromEntries(files) },
    };
    this.journal.add({ event: 'edit', stream, version, failsOn });
    const target = { apiVersion, kind: 'NodeFileSet', metadata, spec };
    await this.client.patch(NODE_FILE_SETS, metadata, target, { type: 'apply', retry: false });
  }
}
