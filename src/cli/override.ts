import { type Command, Option } from 'commander';
import { jsonEqual } from '../api/json.ts';
import { describeRef } from '../api/object.ts';
import { planFleet, type Fleet } from '../fleet/model/fleet.ts';
import { requireNode } from '../fleet/model/what-if.ts';
import { readCluster } from '../fleet/read-cluster.ts';
import type { Reader } from '../fleet/reader.ts';
import type { KubeClient } from '../kube/client.ts';
import { checkDrafts, outlastsOverride } from '../operations/override/check.ts';
import {
  deleteOverride,
  draftOf,
  manifestOf,
  overrideOf,
  writeOverride,
  type Draft,
} from '../operations/override/draft.ts';
import { parseSetting, withSettings, type Setting } from '../operations/override/settings.ts';
import { startingConfig } from '../operations/override/starting-config.ts';
import type { StreamPlan } from '../plan/types.ts';
import { ConfigEditor } from './input/editor.ts';
import {
  addNamespaceFlags,
  longDurationFlag,
  nodeArgument,
  repeated,
  type NamespaceFlags,
} from './input/flags.ts';
import { warnOfCaveat, withCluster } from './input/open.ts';
import { addOutputFlag, note, printLines, printResult, type OutputFlags } from './text/output.ts';
import { outcomeText } from './text/override.ts';
import { oneLine, warn } from './text/terminal.ts';
import { yamlOf } from './text/yaml.ts';

interface Flags extends NamespaceFlags, OutputFlags {
  stream: string;
  set?: string[];
  for?: number;
  edit?: boolean;
  clear?: boolean;
  dryRun?: boolean;
}

interface Job {
  reader: Reader;
  fleet: Fleet;
  stream: StreamPlan;
  nodes: string[];
  settings: Setting[];
}

const EXAMPLE = `
Example:
  kcc override gpu-1 --stream containerd --for 30m \\
    --set "files['config.toml'].data.debug.level=debug"`;

export function define(command: Command): void {
  command
    .description("Change some nodes' config for a while.")
    .argument('<node...>', 'the nodes')
    .requiredOption('--stream <name>', 'the stream')
    .option('--set <path=value>', 'a field path from spec.config, and a YAML value (repeatable)', repeated)
    .option('--for <duration>', 'how long it lasts from now (default: 30m)', longDurationFlag)
    .option('--edit', 'edit the config in $KUBE_EDITOR or $EDITOR')
    .addOption(new Option('--clear', 'end the override').conflicts(['set', 'edit', 'for']))
    .option('--dry-run', 'print the targets, and write nothing');
  addNamespaceFlags(addOutputFlag(command))
    .addHelpText('after', EXAMPLE)
    .action((nodes: string[], flags: Flags) => {
      const settings = (flags.set ?? []).map(parseSetting);
      if (flags.output && (!flags.dryRun || flags.clear))
        throw new Error('-o is for the targets that --dry-run prints');
      return withCluster(flags, (reader) =>
        run(reader, [...new Set(nodes.map(nodeArgument))], settings, flags),
      );
    });
}

async function run(reader: Reader, nodes: string[], settings: Setting[], flags: Flags): Promise<void> {
  const fleet = await readCluster(reader, flags);
  warnOfCaveat(fleet);
  const [stream] = planFleet(fleet, flags.stream).streams as [StreamPlan];
  for (const node of nodes) {
    // A node may be gone while its override still stands.
    if (!flags.clear || !overrideOf(stream, node)) requireNode(fleet, node, 'check its name');
  }
  if (flags.clear) return clearOverrides(reader.client, stream, nodes, flags.dryRun);
  const idle =
    settings.length === 0 && !flags.edit ? nodes.find((node) => !overrideOf(stream, node)) : undefined;
  if (idle !== undefined)
    throw new Error(`${idle} has no override to extend: say what to change, with --set or --edit`);

  const editor = flags.edit ? new ConfigEditor() : undefined;
  await override({ reader, fleet, stream, nodes, settings }, flags, editor).catch((error: unknown) => {
    if (editor && error instanceof Error) error.message += `\nYour text is kept in ${editor.dir}.`;
    throw error;
  });
  editor?.discard();
}

async function override(
  { reader, fleet, stream, nodes, settings }: Job,
  flags: Flags,
  editor?: ConfigEditor,
): Promise<void> {
  const edits = nodes.flatMap((node) => {
    const plan = stream.nodes.get(node);
    if (!plan) return [];
    const start = startingConfig(stream, plan, warn);
    const set = withSettings(start, settings, stream.input.typed);
    const config = editor?.edit(node, set, jsonEqual(set, start)) ?? set;
    return editor && jsonEqual(config, start) ? [] : { plan, config };
  });
  if (edits.length === 0) return note('the config is as it was, so nothing was written.');
  // An editor may have been open for a long time.
  const now = await reader.now();
  const drafts = edits.map(({ plan, config }) => draftOf(stream, plan, config, now, flags.for));
  const checked = await checkDrafts(drafts, { ...fleet, now }, stream);
  for (const { plan } of edits.filter(({ plan }) => outlastsOverride(stream, plan)))
    warn(
      `${plan.state.name} has no other target and deletionPolicy is Keep, so the files will outlast the override`,
    );
  if (flags.dryRun) return printDrafts(checked, flags);
  for (const [i, draft] of checked.entries()) {
    const stored = await writeOverride(reader.client, stream, draft);
    printLines([...(i > 0 ? [''] : []), ...outcomeText(draft, stored, now)]);
  }
}

async function printDrafts(drafts: readonly Draft[], flags: Flags): Promise<void> {
  const items = drafts.map(manifestOf);
  if (flags.output !== 'json') return void process.stdout.write(items.map(yamlOf).join('---\n'));
  await printResult(flags, items.length > 1 ? { apiVersion: 'v1', kind: 'List', items } : (items[0] ?? {}));
}

async function clearOverrides(
  client: KubeClient,
  stream: StreamPlan,
  nodes: readonly string[],
  dryRun = false,
): Promise<void> {
  for (const [node, target] of nodes.map((node) => [node, overrideOf(stream, node)] as const)) {
    if (target && !dryRun) await deleteOverride(client, stream, target);
    const outcome = target && `${describeRef(target.ref)} deleted${dryRun ? ' (dry run)' : ''}`;
    printLines([oneLine(outcome ?? `${node} has no override in ${stream.name}`)]);
  }
}
