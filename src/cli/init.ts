import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { labelKeyProblem } from '../api/name-forms.ts';
import { DEFAULT_NAMESPACE } from '../api/names.ts';
import { messageOf } from '../api/result.ts';
import { printManifests } from '../install/manifest.ts';
import { typedTargetManifests } from '../install/typed-target.ts';
import { repeated } from './input/flags.ts';
import { printLines } from './text/output.ts';
import { oneLine, shellWord } from './text/terminal.ts';

/** The files of examples/fleet, as JSON pairs of name and text. scripts/bundle.ts puts them here. */
declare const EXAMPLE_FLEET: string;

interface TypeFlags {
  group: string;
  namespace: string;
  apiVersion: string;
  plural?: string;
  clusterScoped?: boolean;
  selectorKey?: string[];
}

export function define(command: Command): void {
  command
    .description('Write an example fleet, or print a new type of target.')
    .addHelpText('after', '\nExample:\n  kcc init example fleet');
  command
    .command('example')
    .description('Write a small fleet to start from.')
    .argument('<dir>', 'the folder to write it to')
    .addHelpText('after', '\nExample:\n  kcc init example fleet')
    .action(writeExample);
  command
    .command('type')
    .description('Print the CRD, RBAC and KCC of a typed target.')
    .argument('<kind>', 'its kind, such as ProxyConfig')
    .option('--group <domain>', 'its API group', 'config.example.com')
    .option('--api-version <version>', 'its version', 'v1alpha1')
    .option('--plural <name>', 'its resource (default: the usual plural of the kind)')
    .option('--cluster-scoped', 'its objects have no namespace')
    .option('--selector-key <label>', 'a node label that selectors may test (repeatable)', repeated)
    .option('-n, --namespace <name>', "the KCC's namespace", DEFAULT_NAMESPACE)
    .addHelpText('after', '\nExample:\n  kcc init type ProxyConfig --selector-key pool | kubectl apply -f -')
    .action(printType);
}

async function writeExample(dir: string): Promise<void> {
  const files = JSON.parse(EXAMPLE_FLEET) as [string, string][];
  const taken = files.map(([name]) => join(dir, name)).find((path) => existsSync(path));
  if (taken) throw new Error(`${taken} exists already: name another folder`);
  try {
    await mkdir(dir, { recursive: true });
    for (const [name, text] of files) await writeFile(join(dir, name), text, { flag: 'wx' });
  } catch (error) {
    throw new Error(`can't write to ${dir} (${messageOf(error)}): name another folder`, { cause: error });
  }
  const folder = oneLine(shellWord(dir));
  printLines([
    `Wrote ${files.length} files to ${folder}. Try:`,
    `  kcc explain gpu-1 -f ${folder}`,
    `  kcc render -f ${folder} --out out`,
    `  kcc sandbox -f ${folder}`,
  ]);
}

function printType(kind: string, flags: TypeFlags): void {
  const { group, namespace, plural, apiVersion: version, selectorKey: selectorKeys } = flags;
  const problem = selectorKeys?.map(labelKeyProblem).find(Boolean);
  if (problem) throw new Error(`--selector-key: ${problem}`);
  const namespaced = !flags.clusterScoped;
  const manifests = typedTargetManifests({
    kind,
    group,
    namespace,
    version,
    plural,
    namespaced,
    selectorKeys,
  });
  if (!manifests.ok) throw new Error(manifests.error);
  process.stdout.write(printManifests(manifests.value));
}
