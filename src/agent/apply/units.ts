/** What a move does to units, beside its actions: it notes how they stood, enables them, and retires them. */
import { basename, dirname, join } from 'node:path';
import type { Action } from '../../api/kinds/handling.ts';
import {
  definesUnit,
  fileNamesOf,
  fullName,
  isUnitName,
  noteUnit,
  type Systemctl,
} from '../actions/systemd.ts';
import type { Failure } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { refuseHandling } from '../actions/permissions.ts';
import { isObserving, recordOf, type Move, type UnitRecord } from '../stream/state.ts';
import { alters, changesOf, isSameContent } from './changes.ts';

/** Arguments of `systemctl`. */
type Request = string[];

export function systemctlOf({ context }: LocalStream): Systemctl {
  return (...args) => context.performer.command(['systemctl', ...args]);
}

export function unitsIn(actions: readonly Action[] = []): string[] {
  return actions.flatMap(({ systemd }) => (systemd ? [fullName(systemd.unit)] : []));
}

export function sparing(units: readonly string[], actions: readonly Action[]): Action[] {
  return actions.filter(({ systemd }) => !systemd || !units.includes(fullName(systemd.unit)));
}

/** The allowed units that the move's actions name, or whose files it changes. None without a `systemd` action. */
function unitsOf(stream: LocalStream, move: Move): string[] {
  const named = [move.handling, stream.state.loaded?.bundle.handling].flatMap((each) =>
    unitsIn([...(each?.onChange ?? []), ...(each?.onRemove ?? [])]),
  );
  if (named.length === 0 || isObserving(move.handling)) return [];
  const delivered = changesOf(stream, move)
    .filter(alters)
    .map(({ path }) => basename(path))
    .filter((name) => isUnitName(name) && !name.includes('@.'));
  return [...new Set([...named, ...delivered])].filter(
    (unit) => !refuseHandling({ onChange: [{ systemd: { unit } }] }, stream.context.grants),
  );
}

/** What an earlier move has noted still stands, since that move may have brought the unit down. */
export async function noteUnits(stream: LocalStream, move: Move): Promise<UnitRecord[]> {
  const records = new Map((move.disturbed ? move.units : undefined)?.map((record) => [record.unit, record]));
  for (const unit of unitsOf(stream, move)) {
    if (records.has(unit)) continue;
    const { instance, enabled } = await noteUnit(unit, systemctlOf(stream));
    records.set(unit, { unit, enabled, instance: recordOf(move, unit)?.instance ?? instance });
  }
  return [...records.values()];
}

/** Where systemd looks for units, with symlinks resolved as in a file's `path`. */
async function unitFolders(stream: LocalStream): Promise<string[]> {
  const shown = await systemctlOf(stream)('show', '--property=UnitPath');
  const resolved = await stream.context.performer.command([
    'realpath',
    '-m',
    ...(shown.output?.match(/\/\S+/g) ?? []),
  ]);
  return resolved.ok ? (resolved.output?.split('\n') ?? []) : [];
}

/** The units whose last file goes with the move, or with its revert. */
export async function losingTheirFiles(
  stream: LocalStream,
  move: Move,
  by: 'move' | 'revert',
): Promise<string[]> {
  const units = move.units?.map(({ unit }) => unit) ?? [];
  const changes = units.length > 0 ? changesOf(stream, move) : [];
  const losing: string[] = [];
  for (const unit of units) {
    const names = fileNamesOf(unit);
    const own = changes.filter(({ path }) => names.includes(basename(path)) && !move.mended?.includes(path));
    if (own.length === 0 || own.some(({ previous, next }) => (by === 'move' ? next : previous))) continue;
    const folders = await unitFolders(stream);
    if (!own.some(({ path }) => folders.includes(dirname(path)))) continue;
    const others = folders
      .flatMap((folder) => names.map((name) => join(folder, name)))
      .filter((other) => !own.some(({ path }) => path === other));
    const noOther = ['test', '-d', '/', ...others.flatMap((other) => ['-a', '!', '-e', other])];
    if ((await stream.context.performer.command(noOther)).ok) losing.push(unit);
  }
  return losing;
}

/** Whether the move changes units' files. systemd must be told, since it doesn't notice a first drop-in by itself. */
export function rewritesUnits(stream: LocalStream, move: Move): boolean {
  const { units = [] } = move;
  if (units.length === 0) return false;
  const isOfUnit = (path: string): boolean =>
    path.includes('/systemd/system/') || units.some(({ unit }) => definesUnit(path, unit));
  // The move that this one replaces may have changed what this one only puts back.
  const replaces = move.disturbed && !move.written;
  return changesOf(stream, move).some(
    (change) =>
      isOfUnit(change.path) && (alters(change) || (replaces && !isSameContent(change.current, change.next))),
  );
}

/** These come before the files go, since `disable` reads them. */
export function retiring(units: readonly string[]): Request[] {
  return units.flatMap((unit) => [
    ['stop', '--', unit],
    ['disable', '--no-reload', '--', unit],
    ['reset-failed', '--', unit],
  ]);
}

function toEnable({ handling, retired = [] }: Move): string[] {
  const actions = isObserving(handling) ? [] : sparing(retired, handling.onChange ?? []);
  return unitsIn(actions.filter(({ systemd }) => systemd?.enable));
}

export function enabling(move: Move): Request[] {
  return toEnable(move).map((unit) => ['enable', '--no-reload', '--', unit]);
}

/** Enables what the move disabled, and disables what it enabled. */
export function unenabling(move: Move): Request[] {
  return (move.units ?? []).flatMap(({ unit, enabled }) => {
    if (enabled && move.retired?.includes(unit)) return [['enable', '--no-reload', '--', unit]];
    return enabled === false && toEnable(move).includes(unit) ? [['disable', '--no-reload', '--', unit]] : [];
  });
}

/** Makes every request, and gives the first failure that matters. */
export async function ask(stream: LocalStream, requests: readonly Request[]): Promise<Failure | undefined> {
  let failure: Failure | undefined;
  for (const request of requests) {
    const verdict = await systemctlOf(stream)(...request);
    // Both fail for a unit that systemd doesn't know, or no longer knows.
    const gone = request[0] === 'reset-failed' || (!verdict.ok && verdict.message.endsWith('exited with 5'));
    if (verdict.ok || gone) continue;
    const message = `systemctl ${request[0]} ${request.at(-1)}: ${verdict.message}`;
    failure ??= { reason: 'ActionFailed', message, output: verdict.output };
  }
  return failure;
}
