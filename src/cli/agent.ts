import { hostname } from 'node:os';
import { isAbsolute } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { type Command, InvalidArgumentError } from 'commander';
import { Registry } from 'prom-client';
import { startAgent } from '../agent/agent.ts';
import { loadNodeKey } from '../agent/disk/node-key.ts';
import { lockRoot } from '../agent/disk/root-lock.ts';
import { measureAgent } from '../agent/metrics.ts';
import type { BundleSource } from '../agent/source/source.ts';
import type { StreamReport } from '../api/kinds/node-config-state.ts';
import { AGENT, DEFAULT_ROOT, NODE_CONFIG_STATES } from '../api/names.ts';
import { messageOf } from '../api/result.ts';
import { measureRequests } from '../kube/metrics.ts';
import { addDaemonFlags, type Daemon, type DaemonFlags, runDaemon } from './daemon/daemon.ts';
import {
  addClusterFlags,
  connectWith,
  durationFlag,
  namespaceOption,
  repeated,
  repeatedGrant,
  repeatedPath,
  type ClusterFlags,
} from './input/flags.ts';
import { printable } from './text/terminal.ts';

export interface AgentFlags extends ClusterFlags, DaemonFlags {
  nodeName?: string;
  namespace: string;
  root: string;
  hostRoot: string;
  allowPath?: string[];
  allowAction?: string[];
  execPrefix?: string[];
  logActions?: boolean;
  rescue?: boolean;
  verifyInterval?: number;
  filename?: string[];
  label?: string[];
  once?: boolean;
}

function repeatedPrefix(prefix: string, earlier?: string[]): string[] {
  if (!isAbsolute(prefix)) throw new InvalidArgumentError('Give an absolute path on the node.');
  return repeated(prefix, earlier);
}

export function define(command: Command): void {
  command
    .description("Write this node's files, and restart what reads them.")
    .option('--node-name <name>', "this node's name (default: $NODE_NAME, then the host name)")
    .addOption(namespaceOption("the controller's namespace"))
    .option('--root <dir>', "where the streams' folders and the agent's state go", DEFAULT_ROOT)
    .option('--allow-path <prefix>', 'let files be placed beneath this path (repeatable)', repeatedPrefix)
    .option(
      '--allow-action <kind>',
      'allow signal, http, reboot, systemd[=UNIT] or exec[=PROGRAM] (repeatable)',
      repeatedGrant,
    )
    .option('--host-root <dir>', "where the node's / is mounted", '/')
    .option('--exec-prefix <argument>', 'put this argument before every command (repeatable)', repeated)
    .option('--log-actions', 'log checks, actions and probes instead of running them')
    .option('--no-rescue', "don't have systemd revert a change that takes the agent down")
    .option('--verify-interval <duration>', 'how often to verify the files (default: 30s)', durationFlag)
    .option(
      '-f, --filename <path>',
      'take manifests from a file or folder, not a cluster (repeatable)',
      repeatedPath,
    )
    .option('--label <key=value>', 'with -f: a label of this node (repeatable)', repeated)
    .option('--once', 'apply and exit: with 1 if a stream is not Ready');
  addDaemonFlags(addClusterFlags(command), ':9746')
    .addHelpText(
      'after',
      '\nExample:\n  kcc agent --allow-path /etc/containerd --allow-action systemd=containerd',
    )
    .action((flags: AgentFlags) => {
      if (flags.label && !flags.filename)
        throw new Error("--label needs -f: in a cluster, the Node's labels count");
      if (flags.root === '') throw new Error('--root is empty: name a folder');
      const unserved = flags.once && command.getOptionValueSource('httpAddr') === 'default';
      return runDaemon('agent', unserved ? { ...flags, httpAddr: 'off' } : flags, (daemon) =>
        runLocked(flags, daemon),
      );
    });
}

async function runLocked(flags: AgentFlags, daemon: Daemon): Promise<void> {
  const unlock = await lockRoot(flags.root).catch((cause: unknown) => {
    throw new Error(`cannot use ${flags.root} (${messageOf(cause)}): pass another --root`, { cause });
  });
  await run(flags, daemon).finally(unlock);
}

async function run(flags: AgentFlags, daemon: Daemon): Promise<void> {
  // The kubelet, too, lower-cases the host name.
  const node = flags.nodeName || process.env.NODE_NAME || hostname().toLowerCase();
  const registry = new Registry();
  const source = await openSource(flags, node, daemon, registry);
  const agent = await startAgent({
    node,
    source,
    log: daemon.log,
    root: flags.root,
    hostRoot: flags.hostRoot,
    allowPaths: flags.allowPath,
    allowActions: flags.allowAction,
    execPrefix: flags.execPrefix,
    logActions: flags.logActions,
    rescue: flags.rescue,
    watch: !flags.once,
    verifyIntervalMs: flags.verifyInterval,
    metrics: measureAgent(registry),
  });
  daemon.metrics = registry;
  daemon.readiness = () => source.problem?.();
  try {
    if (!flags.once) return await daemon.stopped;
    const reports = await Promise.race([agent.settled(), daemon.stopped]);
    if (!reports) throw new Error('stopped before everything was applied');
    conclude(reports);
  } finally {
    await agent.stop();
  }
}

/** Each source is loaded on demand: in a cluster, the resolver would cost memory on every node. */
async function openSource(
  flags: AgentFlags,
  node: string,
  daemon: Daemon,
  registry: Registry,
): Promise<BundleSource> {
  const pair = await loadNodeKey(flags.root, node, daemon.log);
  if (flags.filename) {
    const { folderSource } = await import('./daemon/folder-source.ts');
    const { filename: paths, label: labels, once } = flags;
    return folderSource({ paths, node, pair, labels, once, log: daemon.log });
  }
  keepHeapSmall();
  const { clusterSource } = await import('../agent/source/cluster.ts');
  const client = await connectWith(flags, { component: AGENT });
  measureRequests(registry, client);
  // Nothing would ever be applied, and a script shouldn't hang for that.
  if (flags.once && !(await client.get(NODE_CONFIG_STATES, { name: node }))) {
    throw new Error(`there is no NodeConfigState ${node}: check --node-name, and that the controller runs`);
  }
  return clusterSource({
    client,
    node,
    pair,
    namespace: flags.namespace,
    log: daemon.log,
    onStop: () => client.close(),
  });
}

/**
 * An agent's memory is paid on every node. Left alone, V8 lets the heap grow by tens of MiB before it collects.
 * This sets the whole process, and needs no flag on the command line. scripts/launcher.ts turns the compilers off.
 */
function keepHeapSmall(): void {
  setFlagsFromString('--optimize-for-size');
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=20');
}

function conclude(reports: readonly StreamReport[]): void {
  for (const { name, phase, reason, message, loadedHash = 'removed' } of reports) {
    if (phase === 'Ready') console.log(printable(`${name}: ${loadedHash}${message ? ` (${message})` : ''}`));
    else console.error(printable(`${name}: ${reason ?? phase}: ${message ?? ''}`));
  }
  if (reports.some(({ phase }) => phase !== 'Ready')) process.exitCode = 1;
}
