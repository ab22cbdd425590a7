import { chmod, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { isStreamName } from '../agent/disk/places.ts';
import type { Bundle, BundleFile } from '../api/bundle.ts';
import type { ObjectRef } from '../api/object.ts';
import { messageOf } from '../api/result.ts';
import type { StreamPlan } from '../plan/types.ts';
import { describeAt, isBeneath } from '../fleet/read-files.ts';
import { addInputFlags, nodeArgument, type InputFlags } from './input/flags.ts';
import { planFleet, type Fleet } from '../fleet/model/fleet.ts';
import { withFleet } from './input/open.ts';
import { fleetFor, LABEL_HELP, parseLabels } from '../fleet/model/what-if.ts';
import { repeated } from './input/repeatable-flags.ts';
import { printable } from './text/terminal.ts';
import { colors, oneLine, paragraphs } from './text/layout.ts';
import { addOutputFlag, complain, note, printResult, type OutputFlags } from './text/output.ts';
import { atRest, bundleFinder } from '../views/delivery.ts';
import { fileData, textOf } from '../views/render.ts';
import { describeHold, heldNodes, invalidTargets } from '../views/findings.ts';
import { nodesByName, winnersText } from './text/render.ts';

interface Flags extends InputFlags, OutputFlags {
  out?: string;
  stream?: string;
  label?: string[];
}

/** What one node gets for one stream: with no `bundle`, nothing. A held node has no share. */
interface Share {
  node: string;
  stream: string;
  winner?: ObjectRef;
  bundle?: Bundle;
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
  const shares = await sharesOf(fleet, streams, node);
  const { out } = flags;
  if (out !== undefined) {
    for (const share of shares) await write(out, share);
    const input = flags.filename?.find((path) => isBeneath(out, path));
    if (input)
      complain('warning', `--out lies within -f ${input}, so the next run will take its files for manifests`);
  }

  const held = streams.flatMap((stream) => heldNodes(stream.name, nodesByName(stream, node)));
  const bundles = shares.flatMap(({ bundle, ...share }) =>
    bundle && flags.output ? { ...share, hash: bundle.hash, files: bundle.files.map(fileData) } : [],
  );
  await printResult(flags, { bundles, held }, () => (out ? winnersText(streams, node) : filesText(shares)));

  const invalid = invalidTargets(streams);
  for (const { object, message } of invalid)
    complain(fleet.files ? 'error' : 'warning', describeAt(fleet, object, message));
  for (const hold of held) complain('error', describeAt(fleet, hold.by, describeHold(hold)));
  if (held.length > 0 || (fleet.files && invalid.length > 0)) process.exitCode = 1;
  else if (!shares.some(({ bundle }) => bundle)) note('no target wins a node here, so there are no files.');
}

async function sharesOf(fleet: Fleet, streams: readonly StreamPlan[], only?: string): Promise<Share[]> {
  const find = bundleFinder(fleet);
  const shares: Share[] = [];
  for (const stream of streams) {
    for (const plan of nodesByName(stream, only).filter(({ goal }) => goal.kind !== 'held')) {
      const delivery = atRest(plan, stream);
      const share = { node: plan.state.name, stream: stream.name, winner: plan.winner?.ref };
      const bundle = await find(delivery);
      if (bundle || !delivery.bundle) shares.push({ ...share, bundle });
      else
        complain(
          'warning',
          `${share.node} keeps the bundle ${delivery.bundle}, which the cluster no longer has`,
        );
    }
  }
  return shares;
}

/** The stream's folder is made anew, so that no file of an earlier run passes for a current one. */
async function write(out: string, { node, stream, bundle }: Share): Promise<void> {
  if (!isStreamName(stream)) throw new Error(`${JSON.stringify(stream)} is no name for a stream's folder`);
  const folder = join(out, node, stream);
  try {
    await rm(folder, { recursive: true, force: true });
    if (bundle) await mkdir(folder, { recursive: true });
    for (const { name, content, mode } of bundle?.files ?? []) {
      await writeFile(join(folder, name), content, { mode });
      await chmod(join(folder, name), mode);
    }
  } catch (error) {
    throw new Error(`can't write ${folder} (${messageOf(error)}): pass another --out`, { cause: error });
  }
}

function fileText({ node, stream }: Share, file: BundleFile): string[] {
  const text = textOf(file) ?? `(binary, ${file.content.length} bytes: use --out)`;
  return [colors.bold(oneLine(`==> ${node}/${stream}/${file.name} <==`)), printable(text.replace(/\n$/, ''))];
}

function filesText(shares: readonly Share[]): string[] {
  return paragraphs(
    shares.flatMap((share) => share.bundle?.files.map((file) => fileText(share, file)) ?? []),
  );
}
