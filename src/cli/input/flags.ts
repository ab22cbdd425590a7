import { type Command, Option } from 'commander';
import { DEFAULT_NAMESPACE } from '../../api/names.ts';
import { addClusterFlags, type ClusterFlags, namespaceFlag } from './cluster-flags.ts';
import { repeatedPath } from './repeatable-flags.ts';

export interface NamespaceFlags extends ClusterFlags {
  namespace: string;
}

export interface InputFlags extends NamespaceFlags {
  filename?: string[];
}

export function addNamespaceFlags(command: Command): Command {
  command.option('-n, --namespace <name>', "the controller's namespace", namespaceFlag, DEFAULT_NAMESPACE);
  return addClusterFlags(command);
}

/** Folders are always read whole, but kubectl's users type `-R`. */
export const recursiveFlag = (): Option => new Option('-R, --recursive').hideHelp();

/** `kubectl get nodes -o name` prints `node/NAME`. */
export const nodeArgument = (text: string): string => text.replace(/^(nodes?|no)\//, '');

export function addInputFlags(command: Command): Command {
  const help = 'read a file, a folder or - instead of the cluster (repeatable)';
  return addNamespaceFlags(
    command.option('-f, --filename <path>', help, repeatedPath).addOption(recursiveFlag()),
  );
}
