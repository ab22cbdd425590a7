import { join } from 'node:path';
import { InvalidArgumentError, type Command } from 'commander';
import { listExamples } from '../api/limits.ts';
import { DEFAULT_NAMESPACE } from '../api/names.ts';
import { readUnchecked } from '../fleet/read-files.ts';
import { describeFileProblem } from '../manifests/manifest.ts';
import { ApplyError } from '../sandbox/apply.ts';
import {
  type Binaries,
  defaultCacheDir,
  findOrInstallBinaries,
  findProgram,
} from '../sandbox/control-plane/binaries.ts';
import { envtestArchive } from '../sandbox/control-plane/envtest.ts';
import { extraNodes } from '../sandbox/nodes.ts';
import { type RunningSandbox, runSandbox } from '../sandbox/sandbox.ts';
import type { Ui } from '../ui/server.ts';
import { numberFlag, repeatedGrant, repeatedPath } from './input/flags.ts';
import { printable, shellWord, warn } from './text/terminal.ts';
import { serveUi } from './ui.ts';

interface Flags {
  filename?: string[];
  nodes?: number;
  allowAction?: string[];
  ui?: boolean;
}

const say = (message: string): void => console.error(printable(message));

const count = numberFlag(/^\d+$/);

function grantFlag(text: string, earlier?: string[]): string[] {
  if (text === 'reboot')
    throw new InvalidArgumentError('A sandbox never allows it, since it would reboot this machine.');
  return repeatedGrant(text, earlier);
}

/** Stdout gets one line, once all is up, so that a script can wait for it. */
function announce(
  { dir, kubeconfig, nodes }: RunningSandbox,
  flags: Flags,
  { kubectl }: Binaries,
  ui?: Ui,
): void {
  const [node] = nodes;
  const onPath = kubectl === undefined || findProgram('kubectl', { PATH: process.env.PATH }) === kubectl;
  say(`The sandbox is up${node ? `, with agents on ${listExamples(nodes)}` : ''}. In another terminal:\n`);
  console.log(`export KUBECONFIG=${shellWord(kubeconfig)}`);
  const suggestions = [
    'kcc status',
    ...(node ? [`kcc explain ${node}`, `ls -R ${shellWord(join(dir, 'nodes', node))}`] : []),
    `${onPath ? 'kubectl' : shellWord(kubectl)} get nodeconfig -A`,
    `tail -f ${shellWord(join(dir, 'logs'))}/*`,
  ];
  const actions = flags.allowAction
    ? 'Allowed actions run on this machine, as you.'
    : 'Actions are only logged.';
  const page = ui ? `Watch it at ${ui.url}\n` : '';
  say(`${suggestions.join('\n')}\n\n${page}${actions} Ctrl-C removes it all.`);
}

async function run(flags: Flags): Promise<void> {
  const manifests = flags.filename ? (await readUnchecked(flags.filename, warn)).manifests : [];
  const given = manifests.map(({ object }) => object);
  const objects = [...extraNodes(given, flags.nodes), ...given];
  const ending = new AbortController();
  const { signal } = ending;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => ending.abort());
  let ui: Ui | undefined;
  try {
    const { env, platform, arch } = process;
    const archive = envtestArchive(platform, arch);
    const binaries = await findOrInstallBinaries({
      env,
      cacheDir: defaultCacheDir(env),
      archive,
      onProgress: say,
      signal,
    });
    say('Starting etcd, kube-apiserver, the controller and the agents');
    const cli = [process.execPath, ...process.execArgv, process.argv[1] ?? 'kcc'];
    const onWarning = (message: string): void => say(`warning: ${message}`);
    const options = { binaries, cli, objects, allowActions: flags.allowAction ?? [], signal, onWarning };
    await runSandbox(options, async (sandbox) => {
      if (flags.ui) ui = await serveUi({ kubeconfig: sandbox.kubeconfig, namespace: DEFAULT_NAMESPACE });
      announce(sandbox, flags, binaries, ui);
    });
  } catch (error) {
    if (signal.aborted) return;
    const source = error instanceof ApplyError && manifests.find(({ object }) => object === error.object);
    throw source
      ? new Error(describeFileProblem({ ...source, object: undefined, message: error.message }))
      : error;
  } finally {
    await ui?.stop();
  }
}

export function define(command: Command): void {
  command
    .description('Run a throwaway cluster on this machine, with the controller and agents.')
    .option('-f, --filename <path>', 'manifests to apply: a file, a folder or - (repeatable)', repeatedPath)
    .option('--nodes <count>', 'nodes to add to those in the manifests (default: 3 if they have none)', count)
    .option('--allow-action <kind>', 'really run such actions, on this machine (repeatable)', grantFlag)
    .option('--ui', 'also serve the page of kcc ui')
    .addHelpText('after', '\nExample:\n  kcc init example fleet && kcc sandbox -f fleet')
    .action(run);
}
