/** The text of `kcc render`: the files, or with `--out` a table of who won what. */
import type { BundleFile } from '../../api/bundle.ts';
import { describeRef } from '../../api/object.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import { describeKeyLists, describePlacing } from '../../views/placing.ts';
import { nodesByName, textOf, type NodeFiles } from '../../views/render.ts';
import { type Cell, colors, paragraphs, table } from './layout.ts';
import { atRest } from '../../plan/delivery.ts';
import { oneLine, printable } from './terminal.ts';

function rowOf(plan: NodePlan, stream: StreamPlan): Cell[] {
  const { hash, source = plan.winner?.ref, rendered } = atRest(plan, stream);
  const outcome: Cell =
    plan.goal.kind === 'held' ? { text: 'held', paint: colors.yellow } : (hash ?? 'no files');
  const policies = rendered?.policies.length ? `+ ${rendered.policies.join(', ')}` : '';
  return [`  ${plan.state.name}`, source ? describeRef(source) : '-', outcome, policies];
}

export function winnersText(streams: readonly StreamPlan[], only?: string): string[] {
  return paragraphs(
    streams.map((stream) => [
      colors.bold(oneLine(stream.name)),
      ...table(nodesByName(stream, only).map((plan) => rowOf(plan, stream))),
    ]),
  );
}

function fileText({ node, stream }: NodeFiles, file: BundleFile): string[] {
  const text = textOf(file) ?? `(binary, ${file.content.length} bytes: use --out)`;
  const placing = describePlacing(file);
  return [
    colors.bold(oneLine(`==> ${node}/${stream}/${file.name} <==`)),
    ...(placing ? [placing, ...describeKeyLists(file)] : []).map((line) => colors.dim(oneLine(`(${line})`))),
    ...(file.absent ? [] : [printable(text.replace(/\n$/, ''))]),
  ];
}

export function filesText(results: readonly NodeFiles[]): string[] {
  return paragraphs(
    results.flatMap((result) => result.bundle?.files.map((file) => fileText(result, file)) ?? []),
  );
}
