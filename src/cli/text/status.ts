import type { Readiness } from '../../api/conditions.ts';
import { formatDuration } from '../../api/duration.ts';
import { abridge, clip, listExamples } from '../../api/limits.ts';
import { keyOf } from '../../api/object.ts';
import { leadingNotice, type Noticed } from '../../views/notices.ts';
import {
  describeFreeze,
  type Counts,
  type FreezeRow,
  type Overview,
  type StreamRow,
} from '../../views/status.ts';
import { type Cell, colors, paragraphs, table, wrap, wrapLines } from './layout.ts';

const PAINTS = { ready: colors.green, reconciling: colors.yellow, stalled: colors.red };
/** Leaves the other columns their room. */
const MAX_NAME_LENGTH = 25;
const MAX_CAUSE_LENGTH = 800;
const DAY_SECONDS = 86_400;

/** A node that is down counts as waiting, as in a ConfigStream's status. */
function cellsOf(row: Counts & Readiness & Noticed): Cell[] {
  const notice = leadingNotice(row);
  const count = (value: number, paint: (text: string) => string): Cell => ({
    text: String(value),
    paint: value > 0 ? paint : colors.dim,
  });
  return [
    `${row.ready}/${row.nodes}`,
    count(row.moving, colors.yellow),
    count(row.waiting + row.down, colors.yellow),
    count(row.held, colors.red),
    count(row.failed, colors.red),
    notice ? { text: notice.reason, paint: colors.yellow } : { text: row.reason, paint: PAINTS[row.state] },
  ];
}

/** A longer name takes a line of its own. */
function streamsTable(streams: readonly StreamRow[]): string[] {
  const rows = streams.flatMap((stream) => [
    { name: stream.name, paint: colors.bold, row: stream },
    ...stream.targets.map((target) => ({ name: `  ${keyOf(target)}`, paint: String, row: target })),
  ]);
  const isLong = (name: string): boolean => name.length > MAX_NAME_LENGTH;
  const [header = '', ...lines] = table(
    [
      ['STREAM / TARGET', 'READY', 'MOVING', 'WAITING', 'HELD', 'FAILED', 'STATE'],
      ...rows.map(({ name, paint, row }) => [{ text: isLong(name) ? '' : name, paint }, ...cellsOf(row)]),
    ],
    [1, 2, 3, 4, 5],
  );
  const named = rows.flatMap(({ name, paint }, i) => [
    ...(isLong(name) ? table([[{ text: name, paint }]]) : []),
    lines[i] ?? '',
  ]);
  return [header, ...named];
}

function timeLeft(seconds: number): string {
  if (seconds >= 2 * DAY_SECONDS) return `${Math.floor(seconds / DAY_SECONDS)}d`;
  return formatDuration(1000 * (seconds > 600 ? Math.round(seconds / 60) * 60 : seconds));
}

function overridesTable({ overrides }: Overview): string[] {
  const rows = overrides.map(({ nodes, stream, secondsLeft }) => [
    clip(listExamples(nodes), 30),
    stream,
    timeLeft(secondsLeft),
  ]);
  return rows.length > 0 ? table([['OVERRIDDEN', 'STREAM', 'LEFT'], ...rows]) : [];
}

/** What needs a person, or says why nothing moves. */
function causesOf(stream: StreamRow): string[] {
  const telling = ({ state, reason }: Readiness): boolean => state !== 'ready' && reason !== 'RollingOut';
  const targets = stream.targets.filter(telling);
  const own = telling(stream) && !targets.some(({ reason }) => reason === stream.reason);
  const describe = (subject: string, { message }: { message: string }): string[] =>
    wrapLines(abridge(`${subject}: ${message.trim()}`, MAX_CAUSE_LENGTH), '', 2);
  return [
    ...(own ? describe(stream.name, stream) : []),
    ...targets.flatMap((target) => describe(keyOf(target), target)),
    ...stream.notices.flatMap((notice) => describe(stream.name, notice)),
    // A target's other notices are its stream's too.
    ...stream.targets.flatMap((target) =>
      target.notices.flatMap((notice) => (notice.reason === 'Paused' ? describe(keyOf(target), notice) : [])),
    ),
  ];
}

function freezeLines(freeze: FreezeRow): string[] {
  const { reason } = freeze;
  return wrap(`FROZEN${reason ? `: ${reason}` : ''}. ${describeFreeze(freeze)}`, '', 2).map(colors.red);
}

export function overviewText(overview: Overview): string[] {
  const { streams } = overview;
  const freezes = overview.freezes.flatMap(freezeLines);
  if (streams.length === 0) return paragraphs([freezes, ['There is no target and no stream.']]);
  return paragraphs([freezes, streamsTable(streams), overridesTable(overview), streams.flatMap(causesOf)]);
}
