/** The text of `kcc render`: the files, or with `--out` a table of who won what. */
import type { BundleFile } from '../../api/bundle.ts';
import { describeRef } from '../../api/object.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { describeKeyLists, describePlacing, describeSecretFile } from '../../views/placing.ts';
import { textOf, winnerRows, type NodeFiles, type WinnerRow } from '../../views/render.ts';
import { colors, paragraphs, table, type Cell } from './layout.ts';
import { oneLine, printable } from './terminal.ts';

function rowOf({ node, source, held, hash, policies }: WinnerRow): Cell[] {
  const outcome: Cell = held ? { text: 'held', paint: colors.yellow } : (hash ?? 'no files');
  const applied = policies.length > 0 ? `+ ${policies.join(', ')}` : '';
  return [`  ${node}`, source ? describeRef(source) : '-', outcome, applied];
}

export function winnersText(streams: readonly StreamPlan[], only?: string): string[] {
  return paragraphs(
    streams.map((stream) => [
      colors.bold(oneLine(stream.name)),
      ...table(winnerRows(stream, only).map(rowOf)),
    ]),
  );
}

function fileText({ node, stream }: NodeFiles, file: BundleFile): string[] {
  const text = file.secret
    ? `(secret: ${describeSecretFile(file.secret)})`
    : (textOf(file) ?? `(binary, ${file.content.length} bytes: use --out)`);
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
