/** The entry point. It loads only the command that was asked for. */
import { Command, CommanderError } from 'commander';
import { VERSION } from '../api/version.ts';
import { printError } from './text/terminal.ts';

/** A command's module adds its description, flags, example and action to the command that it is given. */
type Loader = () => Promise<{ define(command: Command): void }>;

const COMMANDS = new Map<string, Loader>([
  // one line per command, in the order of `kcc --help`
  ['render', () => import('./render.ts')],
  ['explain', () => import('./explain.ts')],
  ['validate', () => import('./validate.ts')],
  ['diff', () => import('./diff.ts')],
  ['override', () => import('./override.ts')],
  ['status', () => import('./status.ts')],
  ['history', () => import('./history.ts')],
  ['inspect', () => import('./inspect.ts')],
  ['ui', () => import('./ui.ts')],
  ['rollout', () => import('./rollout.ts')],
  ['create', () => import('./create.ts')],
  ['init', () => import('./init.ts')],
  ['freeze', async () => ({ define: (await import('./freeze.ts')).defineFreeze })],
  ['unfreeze', async () => ({ define: (await import('./freeze.ts')).defineUnfreeze })],
  ['controller', () => import('./controller.ts')],
  ['agent', () => import('./agent.ts')],
  ['wait', () => import('./wait.ts')],
  ['manifests', () => import('./manifests.ts')],
  ['uninstall', () => import('./uninstall.ts')],
  ['schema', () => import('./schema.ts')],
  ['completion', () => import('./completion.ts')],
  ['sandbox', () => import('./sandbox.ts')],
]);

const program = new Command('kcc')
  .description('Delivers configuration files to Kubernetes nodes.')
  .version(VERSION)
  .exitOverride()
  .addHelpText('after', '\nExample:\n  kcc init example fleet && kcc explain gpu-1 -f fleet');

// A reader such as `head` may close the pipe early, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 2));

async function run(): Promise<void> {
  const [first = '', ...rest] = process.argv.slice(2);
  const completing = first === '__complete';
  const asked = completing ? (rest[0] ?? '') : first;
  for (const [name, load] of COMMANDS) {
    if (name === asked || !COMMANDS.has(asked)) (await load()).define(program.command(name));
  }
  if (completing) await (await import('./completion/complete.ts')).complete(program, rest);
  else await program.parseAsync();
}

/** Node would end quietly, and with success, if a command waited for something that can't happen any more. */
function onStall(): void {
  console.error('error: the command stopped before it was done, which is a bug');
  process.exitCode = 2;
}

process.once('beforeExit', onStall);
void run()
  .catch((error: unknown) => {
    if (!(error instanceof CommanderError)) printError(error);
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  })
  .finally(() => process.off('beforeExit', onStall));
