/** The histories of a target and of a node. */
import { countOf } from '../../api/wording.ts';
import type { RevisionRow } from '../../views/history.ts';
import type { ChangeRow, NodeHistory } from '../../views/node-history.ts';
import type { ReleaseDetail, ReleaseRow } from '../../views/releases.ts';
import { diffLines } from './diff.ts';
import { colors, field, table, wrap, wrapLines, type Cell } from './layout.ts';

const { bold, green, red, yellow } = colors;
const PAINTS = new Map([
  ['Complete', green],
  ['Loaded', green],
  ['Halted', red],
  ['Failed', red],
  ['RollingOut', yellow],
  ['RolledBack', yellow],
]);
const outcomeCell = (outcome: string, text = outcome): Cell => ({
  text,
  paint: PAINTS.get(outcome) ?? String,
});

/** A table in which each row is followed by the details that wouldn't fit in a column. */
function withDetails(
  header: string[],
  rows: { cells: Cell[]; details: string[] }[],
  numeric: number[],
): string[] {
  const [first = '', ...lines] = table([header, ...rows.map(({ cells }) => cells)], numeric);
  const under = (details: string[]): string[] => details.flatMap((text) => wrapLines(text, '    ', 6));
  return [first, ...rows.flatMap(({ details }, i) => [lines[i] ?? '', ...under(details)])];
}

export function revisionsText(rows: readonly RevisionRow[]): string[] {
  const cells = rows.map(({ revision, configHash, nodes, createdAt = '-', roles }) => [
    String(revision),
    configHash,
    String(nodes),
    createdAt,
    roles.join(', '),
  ]);
  return table([['REVISION', 'CONFIG', 'NODES', 'CREATED', 'ROLE'], ...cells], [0, 2]);
}

function causesOf({ causes, moreCauses }: ReleaseRow): string[] {
  const told = causes.map(
    ({ text, manager, changeCause }) =>
      `${text}${manager ? `, by ${manager}` : ''}${changeCause ? `: ${changeCause}` : ''}`,
  );
  return moreCauses > 0 ? [...told, `and ${moreCauses} more`] : told;
}

export function releasesText(rows: readonly ReleaseRow[]): string[] {
  if (rows.length === 0) return ['It has had no release yet.'];
  const cells = rows.flatMap((row) => {
    const [cause = 'not recorded', ...others] = causesOf(row);
    const outcome = `${row.outcome}${row.roles.includes('pinned') ? ', pinned' : ''}`;
    return [
      [String(row.release), row.time, outcomeCell(row.outcome, outcome), String(row.nodes), cause],
      ...others.map((other) => ['', '', '', '', other]),
    ];
  });
  return table([['RELEASE', 'TIME', 'OUTCOME', 'NODES', 'CAUSE'], ...cells], [0, 3]);
}

export function releaseText(release: ReleaseDetail): string[] {
  const { time, outcome, roles, revision, configHash, failure, note, diff } = release;
  const failed = failure && `on ${countOf(failure.nodes)}. ${failure.node}: ${failure.message}`;
  return [
    bold(`release ${release.release}`),
    ...field('began', time),
    ...field('outcome', [outcome, ...roles].join(', ')),
    ...field('serves', `${revision ? `revision ${revision}, ` : ''}config ${configHash}`),
    ...causesOf(release).flatMap((cause) => field('cause', cause)),
    ...(failed ? field({ text: 'failed', paint: red }, failed, wrapLines) : []),
    ...(note ? field('no diff', note) : diffLines(diff)),
  ];
}

function detailsOf({ from, to, ran, reason, message }: ChangeRow): string[] {
  const hashes = `${from ?? 'no files'} -> ${to ?? 'no files'}`;
  return [ran ? `${hashes}, ran: ${ran.join(', ')}` : hashes, ...(reason ? [`${reason}: ${message}`] : [])];
}

export function nodeHistoryText({ changes, note = '' }: NodeHistory): string[] {
  if (changes.length === 0) return wrap(note);
  const rows = changes.map((change) => {
    const { at, stream, target = '-', release = '-', outcome } = change;
    const cells = [at, stream, target.replace(/^[^/]*\//, ''), String(release), outcomeCell(outcome)];
    return { cells, details: detailsOf(change) };
  });
  return withDetails(['TIME', 'STREAM', 'TARGET', 'RELEASE', 'OUTCOME'], rows, [3]);
}
