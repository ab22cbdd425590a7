import { setFlagsFromString } from 'node:v8';
import { InvalidArgumentError, type Command } from 'commander';
import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { CONTROLLER, DEFAULT_ROOT, VERIFY } from '../api/names.ts';
import { PROMETHEUS_URL, PROMETHEUS_URL_FORM } from '../api/prometheus-url.ts';
import { startController } from '../controller/controller.ts';
import type { KubeClient } from '../kube/client.ts';
import { LeaderElection } from '../kube/leader-election.ts';
import { measureRequests } from '../kube/metrics.ts';
import { ensureNamespace } from '../kube/namespace.ts';
import { addDaemonFlags, runDaemon, type Daemon, type DaemonFlags } from './daemon/daemon.ts';
import {
  addClusterFlags,
  connectWith,
  durationFlag,
  namespaceOption,
  numberFlag,
  type ClusterFlags,
} from './input/flags.ts';

interface Flags extends ClusterFlags, DaemonFlags {
  namespace: string;
  leaderElect: boolean;
  leaseDuration?: number;
  maxInFlight: number;
  kccValidApiGroupSet?: string[];
  targetNamespaces?: string[];
  bindNamespace?: string[];
  secretNamespace?: string[];
  agentRoot: string;
  startupTaint?: string;
  verifyPods?: boolean;
  prometheusUrl?: string;
  allowDrain?: boolean;
}

/** Both `--flag a,b` and `--flag a --flag b`. */
function listFlag(text: string, earlier: string[] = []): string[] {
  const items = text.split(',').map((item) => item.trim());
  if (items.includes('')) throw new InvalidArgumentError('Name one or more, with commas between them.');
  return [...earlier, ...items];
}

function booleanFlag(text: string): boolean {
  if (text !== 'true' && text !== 'false') throw new InvalidArgumentError('Write true or false.');
  return text === 'true';
}

function urlFlag(text: string): string {
  if (new RegExp(`^${PROMETHEUS_URL}$`).test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError(`Write ${PROMETHEUS_URL_FORM}.`);
}

const countFlag = numberFlag(/^[1-9]\d{0,3}$/, 'Write a number from 1 to 9999.');

async function lead(
  flags: Flags,
  client: KubeClient,
  daemon: Daemon,
  election?: LeaderElection,
): Promise<void> {
  const registry = new Registry();
  daemon.metrics = registry;
  collectDefaultMetrics({ register: registry });
  measureRequests(registry, client);
  const leading = new Gauge({
    name: 'leader_election_master_status',
    help: 'Whether this replica is the leader.',
    labelNames: ['name'],
    registers: [registry],
  }).labels(CONTROLLER);
  leading.set(0);
  daemon.readiness = () => election?.error?.message;
  if (election && !(await election.acquire(daemon.signal))) return;

  leading.set(1);
  client.beforeWrite = () => {
    if (election && !election.isLeader) throw new Error('this replica is not the leader');
  };
  const { kccValidApiGroupSet: allowedGroups, bindNamespace: bindNamespaces, secretNamespace } = flags;
  const controller = startController(
    { ...flags, allowedGroups, bindNamespaces, secretNamespaces: secretNamespace },
    client,
    daemon.log,
    registry,
  );
  daemon.readiness = () => controller.problem();
  await Promise.race([daemon.stopped, election?.lost ?? daemon.stopped]);
  const lost = !daemon.signal.aborted;
  // Requests to an API server that doesn't answer must not keep a replica from ending.
  const cutOff = setTimeout(() => client.close(), lost ? 0 : 5000);
  await controller.stop();
  await election?.release();
  clearTimeout(cutOff);
  if (lost) {
    daemon.log.error({}, 'lost the lease, and ends so that it can start afresh');
    process.exitCode = 2;
  }
}

async function run(flags: Flags): Promise<void> {
  // On a machine with much memory, V8 would let the heap grow to four times what is in use before it collects.
  setFlagsFromString('--heap-growing-percent=20');
  const client = await connectWith(flags, { component: CONTROLLER, maxInFlight: flags.maxInFlight });
  await runDaemon('controller', flags, async (daemon) => {
    const { namespace, leaseDuration: leaseDurationMs } = flags;
    const { log, signal } = daemon;
    // For a controller outside the cluster. An installed one has its namespace, and no right to make one.
    await ensureNamespace(client, namespace, signal).catch((error: Error) =>
      log.debug({ error: error.message }, "can't check the namespace"),
    );
    const election = flags.leaderElect
      ? new LeaderElection(client, { name: CONTROLLER, namespace, leaseDurationMs, log })
      : undefined;
    await lead(flags, client, daemon, election).finally(() => client.close());
  });
}

export function define(command: Command): void {
  command
    .description("Run the controller, which decides each node's config.")
    .addOption(namespaceOption('holds its revisions, bundles and lease'))
    .option('--leader-elect [true|false]', 'work only while holding the lease', booleanFlag, true)
    .option(
      '--lease-duration <duration>',
      'how long a dead leader keeps the lease (default: 15s)',
      durationFlag,
    )
    .option('--max-in-flight <count>', 'the most requests that it has open at once', countFlag, 48)
    .option(
      '--kcc-valid-api-group-set <groups>',
      'the API groups that a KCC may register (default: all)',
      listFlag,
    )
    .option('--target-namespaces <names>', 'where targets and KCCs count (default: all)', listFlag)
    .option('--bind-namespace <name>', 'where ConfigBindings count; repeatable (default: any)', listFlag)
    .option('--secret-namespace <name>', 'whose Secrets files may hold; repeatable (default: none)', listFlag)
    .option('--agent-root <dir>', "the agents' --root, which bindings mount from", DEFAULT_ROOT)
    .option('--startup-taint <key>', 'a taint that a node loses once its config is loaded')
    .option('--verify-pods', `start the test pods of rollout.verify, in the namespace ${VERIFY}`)
    .option('--prometheus-url <url>', 'the Prometheus that the tests of rollout.verify ask', urlFlag)
    .option('--allow-drain', 'cordon nodes and evict their pods, for the streams that have a drain')
    .addHelpText(
      'after',
      '\nExample:\n  kcc controller --kubeconfig ~/.kube/config --http-addr 127.0.0.1:9745',
    )
    .action(run);
  addDaemonFlags(addClusterFlags(command), ':9745');
}
