/** The flags that several commands share. */
import { InvalidArgumentError, Option, type Command } from 'commander';
import { parseActionGrant } from '../../agent/actions/permissions.ts';
import { MAX_TIMER_MS, parseDuration } from '../../api/duration.ts';
import { DEFAULT_NAMESPACE } from '../../api/names.ts';
import { VERSION } from '../../api/version.ts';
import type { ClientOptions } from '../../kube/call-options.ts';
import type { KubeClient } from '../../kube/client.ts';

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
  /** In milliseconds, as is `watchTimeout`. */
  requestTimeout?: number;
  watchTimeout?: number;
}

/** Reads a flag's duration into milliseconds. */
export function longDurationFlag(text: string): number {
  const parsed = parseDuration(text);
  if (!parsed.ok) throw new InvalidArgumentError(parsed.error);
  if (parsed.value <= 0) throw new InvalidArgumentError('It must be longer than zero.');
  return parsed.value;
}

/** The same, cut to what a timer can wait. */
export const durationFlag = (text: string): number => Math.min(longDurationFlag(text), MAX_TIMER_MS);

/** An empty one, as from an unset variable, would mean every namespace. */
export function namespaceFlag(name: string): string {
  if (name === '') throw new InvalidArgumentError('Name a namespace.');
  return name;
}

/** `-n`, where it has the controller's namespace as its default. */
export function namespaceOption(help: string, parse = namespaceFlag): Option {
  return new Option('-n, --namespace <name>', help).argParser(parse).default(DEFAULT_NAMESPACE);
}

export function numberFlag(form: RegExp, advice = 'It must be a whole number.'): (text: string) => number {
  return (text) => {
    if (!form.test(text)) throw new InvalidArgumentError(advice);
    return Number(text);
  };
}

/** `-n` is left to each command, since its default and meaning differ. */
export function addClusterFlags(command: Command): Command {
  const watchTimeout = new Option(
    '--watch-timeout <duration>',
    'how long a dead watch can go unnoticed (default: 1m)',
  );
  return command
    .option(
      '--kubeconfig <file>',
      "the kubeconfig to use (default: $KUBECONFIG, ~/.kube/config, then the pod's account)",
    )
    .option('--context <name>', "the kubeconfig's context to use")
    .option(
      '--request-timeout <duration>',
      'how long to wait for the API server (default: 30s)',
      durationFlag,
    )
    .addOption(watchTimeout.argParser(durationFlag).hideHelp());
}

/** `component` names us to the API server, in its audit log and as a field manager. */
export async function connectWith(
  flags: ClusterFlags,
  { component = 'kcc', ...options }: ClientOptions & { component?: string } = {},
): Promise<KubeClient> {
  // A command that only reads files doesn't pay for loading TLS.
  const { connect } = await import('../../kube/connection/connect.ts');
  return connect({
    kubeconfig: flags.kubeconfig,
    context: flags.context,
    requestTimeoutMs: flags.requestTimeout,
    watchTimeoutMs: flags.watchTimeout,
    userAgent: `${component}/${VERSION}`,
    ...options,
  });
}

export interface NamespaceFlags extends ClusterFlags {
  namespace: string;
}

export interface InputFlags extends NamespaceFlags {
  filename?: string[];
}

export function addNamespaceFlags(command: Command): Command {
  return addClusterFlags(command.addOption(namespaceOption("the controller's namespace")));
}

/** Folders are always read whole, but kubectl's users type `-R`. */
export const recursiveFlag = (): Option => new Option('-R, --recursive').hideHelp();

/** `kubectl get nodes -o name` prints `node/NAME`. */
export const nodeArgument = (text: string): string => text.replace(/^(nodes?|no)\//, '');

export function addInputFlags(
  command: Command,
  help = 'read a file, a folder or - instead of the cluster (repeatable)',
): Command {
  return addNamespaceFlags(
    command.option('-f, --filename <path>', help, repeatedPath).addOption(recursiveFlag()),
  );
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** `-f`. An empty one is what an unset variable gives. */
export function repeatedPath(path: string, earlier?: string[]): string[] {
  if (path === '') throw new InvalidArgumentError('Name a file or a folder.');
  return repeated(path, earlier);
}

/** `--allow-action`. */
export function repeatedGrant(text: string, earlier?: string[]): string[] {
  const grant = parseActionGrant(text);
  if (!grant.ok) throw new InvalidArgumentError(grant.error);
  return repeated(text, earlier);
}

export const LABEL_HELP = 'what if the node had this label; KEY- removes one (repeatable)';
