import { chmod, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { isStreamName } from '../agent/disk/places.ts';
import { messageOf } from '../api/result.ts';
import { planFleet, type Fleet } from '../fleet/model/fleet.ts';
import { describeAt } from '../fleet/model/problems.ts';
import { fleetFor, parseLabels } from '../fleet/model/what-if.ts';
import { isBeneath } from '../fleet/read-files.ts';
import { describeHold, heldNodes, invalidTargets } from '../views/findings.ts';
import { fileData, nodeFilesOf, nodesByName, type NodeFiles } from '../views/render.ts';
import { deliveryWarnings } from '../views/warnings/warnings.ts';
import { addInputFlags, LABEL_HELP, nodeArgument, repeated, type InputFlags } from './input/flags.ts';
import { withFleet } from './input/open.ts';
import { addOutputFlag, note, printResult, type OutputFlags } from './text/output.ts';
import { filesText, winnersText } from './text/render.ts';
import { complain, warn } from './text/terminal.ts';

interface Flags extends InputFlags, OutputFlags {
  out?: string;
  stream?: string;
  label?: string[];
}

export function define(command: Command): void {
  command
    .description("Print each node's files, or write them to a folder.")
    .argument('[node]', 'only this node', nodeArgument)
    .option('--out <dir>', 'write DIR/<node>/<stream>/<file>, and print who won what')
    .option('--stream <name>', 'only this stream')
    .option('--label <key=value>', LABEL_HELP, repeated);
  addInputFlags(addOutputFlag(command))
    .addHelpText('after', '\nExample:\n  kcc render -f fleet --out out')
    .action((node: string | undefined, flags: Flags) => {
      const labels = parseLabels(flags.label);
      if (node === undefined && flags.label) throw new Error("--label needs a NODE, which needn't exist");
      if (flags.out === '') throw new Error('--out is empty: name a folder');
      return withFleet(flags, (fleet) =>
        render(node === undefined ? fleet : fleetFor(fleet, node, labels), node, flags),
      );
    });
}

async function render(fleet: Fleet, node: string | undefined, flags: Flags): Promise<void> {
  const { snapshot, streams } = planFleet(fleet, flags.stream);
  if (snapshot.nodes.size === 0) {
    throw new Error('there is no Node to render: add Nodes, or describe one with NODE --label KEY=VALUE');
  }
  for (const warning of deliveryWarnings(fleet, streams)) warn(warning);
  const results = await nodeFilesOf(fleet, streams, node, warn);
  const { out } = flags;
  if (out !== undefined) {
    for (const result of results) await write(out, result);
    if (results.some(({ bundle }) => bundle?.files.some(({ secret }) => secret)))
      note('secret files are left out.');
    const input = flags.filename?.find((path) => isBeneath(out, path));
    if (input) warn(`--out lies within -f ${input}, so the next run will take its files for manifests`);
  }

  const held = streams.flatMap((stream) => heldNodes(stream.name, nodesByName(stream, node)));
  const bundles = results.flatMap(({ bundle, ...result }) =>
    bundle && flags.output ? { ...result, hash: bundle.hash, files: bundle.files.map(fileData) } : [],
  );
  await printResult(flags, { bundles, held }, () => (out ? winnersText(streams, node) : filesText(results)));

  const invalid = invalidTargets(streams);
  for (const { object, message } of invalid)
    complain(fleet.files ? 'error' : 'warning', describeAt(fleet, object, message));
  for (const hold of held) complain('error', describeAt(fleet, hold.by, describeHold(hold)));
  if (held.length > 0 || (fleet.files && invalid.length > 0)) process.exitCode = 1;
  else if (!results.some(({ bundle }) => bundle)) note('no target wins a node here, so there are no files.');
}

/** The stream's folder is made anew, so that no file of an earlier run passes for a current one. */
async function write(out: string, { node, stream, bundle }: NodeFiles): Promise<void> {
  if (!isStreamName(stream)) throw new Error(`${JSON.stringify(stream)} is no name for a stream's folder`);
  const folder = join(out, node, stream);
  try {
    await rm(folder, { recursive: true, force: true });
    if (bundle) await mkdir(folder, { recursive: true });
    for (const { name, content, mode } of bundle?.files.filter(({ absent, secret }) => !absent && !secret) ??
      []) {
      await writeFile(join(folder, name), content, { mode });
      await chmod(join(folder, name), mode);
    }
  } catch (error) {
    throw new Error(`can't write ${folder} (${messageOf(error)}): pass another --out`, { cause: error });
  }
}
