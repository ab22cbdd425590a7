/** What a transaction does to units, beside its actions: it notes how they stood, enables them, and retires them. */
import { basename, dirname, join } from 'node:path';
import type { Action } from '../../api/kinds/handling.ts';
import { refuseHandling } from '../actions/permissions.ts';
import type { Command } from '../actions/step.ts';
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
import { isObserving, recordOf, type Transaction, type UnitRecord } from '../stream/state.ts';
import { alters, changesOf, isSameContent } from './changes.ts';

type Direction = 'apply' | 'revert';

export const RELOAD: Command = ['daemon-reload'];

export function systemctlOf({ context }: LocalStream): Systemctl {
  return (...args) => context.runner.command(['systemctl', ...args]);
}

export function unitsIn(actions: readonly Action[] = []): string[] {
  return actions.flatMap(({ systemd }) => (systemd ? [fullName(systemd.unit)] : []));
}

export function withoutUnits(units: readonly string[], actions: readonly Action[]): Action[] {
  return actions.filter(({ systemd }) => !systemd || !units.includes(fullName(systemd.unit)));
}

/** The allowed units that the transaction's actions name, or whose files it changes. None without a `systemd` action. */
function unitsOf(stream: LocalStream, tx: Transaction): string[] {
  const named = [tx.handling, stream.state.loaded?.bundle.handling].flatMap((each) =>
    unitsIn([...(each?.onChange ?? []), ...(each?.onRemove ?? [])]),
  );
  if (named.length === 0 || isObserving(tx.handling)) return [];
  const delivered = changesOf(stream, tx)
    .filter(alters)
    .map(({ path }) => basename(path))
    .filter((name) => isUnitName(name) && !name.includes('@.'));
  return [...new Set([...named, ...delivered])].filter(
    (unit) => !refuseHandling({ onChange: [{ systemd: { unit } }] }, stream.context.grants),
  );
}

/** Notes how the units stand. A replaced transaction's notes are kept, since it may have brought a unit down. */
export async function noteUnits(stream: LocalStream, tx: Transaction): Promise<UnitRecord[]> {
  const records = new Map((tx.disturbed ? tx.units : undefined)?.map((record) => [record.unit, record]));
  for (const unit of unitsOf(stream, tx)) {
    if (records.has(unit)) continue;
    const { instance, enabled } = await noteUnit(unit, systemctlOf(stream));
    records.set(unit, { unit, enabled, instance: recordOf(tx, unit)?.instance ?? instance });
  }
  return [...records.values()];
}

/** Where systemd looks for units, with symlinks resolved as in a file's `path`. */
async function unitFolders(stream: LocalStream): Promise<string[]> {
  const shown = await systemctlOf(stream)('show', '--property=UnitPath');
  const folders = shown.output?.match(/\/\S+/g) ?? [];
  const resolved = await stream.context.runner.command(['realpath', '-m', ...folders]);
  return resolved.ok ? (resolved.output?.split('\n') ?? []) : [];
}

/** The units whose last file goes with the transaction, or with its revert. */
export async function unitsLosingFiles(
  stream: LocalStream,
  tx: Transaction,
  by: Direction,
): Promise<string[]> {
  const units = tx.units?.map(({ unit }) => unit) ?? [];
  const changes = units.length > 0 ? changesOf(stream, tx) : [];
  const losing: string[] = [];
  for (const unit of units) {
    const names = fileNamesOf(unit);
    const own = changes.filter(({ path }) => names.includes(basename(path)) && !tx.mended?.includes(path));
    if (own.length === 0 || own.some(({ previous, next }) => (by === 'apply' ? next : previous))) continue;
    const folders = await unitFolders(stream);
    if (!own.some(({ path }) => folders.includes(dirname(path)))) continue;
    const others = folders
      .flatMap((folder) => names.map((name) => join(folder, name)))
      .filter((other) => !own.some(({ path }) => path === other));
    const noOther = ['test', '-d', '/', ...others.flatMap((other) => ['-a', '!', '-e', other])];
    if ((await stream.context.runner.command(noOther)).ok) losing.push(unit);
  }
  return losing;
}

/** Whether the transaction changes units' files. systemd must be told, since it doesn't notice a first drop-in by itself. */
export function rewritesUnits(stream: LocalStream, tx: Transaction): boolean {
  const { units = [] } = tx;
  if (units.length === 0) return false;
  const isOfUnit = (path: string): boolean =>
    path.includes('/systemd/system/') || units.some(({ unit }) => definesUnit(path, unit));
  // The transaction that this one replaces may have changed what this one only puts back.
  const replaces = tx.disturbed && !tx.written;
  return changesOf(stream, tx).some(
    (change) =>
      isOfUnit(change.path) && (alters(change) || (replaces && !isSameContent(change.current, change.next))),
  );
}

/** Stops and disables units. This must come before their files go, since `disable` reads them. */
export function retireCommands(units: readonly string[]): Command[] {
  return units.flatMap((unit) => [
    ['stop', '--', unit],
    ['disable', '--no-reload', '--', unit],
    ['reset-failed', '--', unit],
  ]);
}

function toEnable({ handling, retired = [] }: Transaction): string[] {
  const actions = isObserving(handling) ? [] : withoutUnits(retired, handling.onChange ?? []);
  return unitsIn(actions.filter(({ systemd }) => systemd?.enable));
}

export function enableCommands(tx: Transaction): Command[] {
  return toEnable(tx).map((unit) => ['enable', '--no-reload', '--', unit]);
}

/** Enables what the transaction disabled, and disables what it enabled. */
export function undoEnableCommands(tx: Transaction): Command[] {
  return (tx.units ?? []).flatMap(({ unit, enabled }) => {
    if (enabled && tx.retired?.includes(unit)) return [['enable', '--no-reload', '--', unit]];
    return enabled === false && toEnable(tx).includes(unit) ? [['disable', '--no-reload', '--', unit]] : [];
  });
}

/** Runs `systemctl` with each list of arguments, and gives the first failure. */
export async function runSystemctl(stream: LocalStream, requests: Command[]): Promise<Failure | undefined> {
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
