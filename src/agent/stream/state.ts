/** What the agent remembers of a stream across restarts. disk/state-file.ts stores it. */
import type { Bundle, BundleFile } from '../../api/bundle.ts';
import type { Action, Handling } from '../../api/kinds/handling.ts';
import { applies } from '../../api/when.ts';
import { fullName, type UnitBefore } from '../actions/systemd.ts';
import type { Failure } from '../failure.ts';
import type { Version } from '../files/stream-folder.ts';

/** What an entry asks for: a bundle by name or, without one, a removal. */
export interface Request {
  bundle?: string;
  attempt?: number;
}

/** What a stream has on disk. */
export interface Layout {
  /** Absent for an empty folder. */
  version?: Version;
  /** The files that have a `path`. Absent when no path is to be touched, as in Observe mode. */
  placed?: BundleFile[];
}

export interface UnitRecord extends UnitBefore {
  /** With its suffix. */
  unit: string;
}

/** A change that is under way. It is recorded before anything live changes. apply/transaction.ts lists its steps. */
export interface Transaction {
  /** Absent for a removal. */
  bundle?: Bundle;
  attempt?: number;
  handling: Handling;
  /** In the rollback of a first delivery: what it writes in place of its bundle's files. */
  restores?: Layout;
  /** Only the handling changes, and drift is only to be reported, so neither the transaction nor its revert writes. */
  keepsDrift?: boolean;
  step: 'write' | 'act' | 'probe' | 'revert';
  /** The actions that are still to run. */
  owed: Action[];
  /** An action has been started, by this transaction or one that it replaced, so a revert must run them too. */
  disturbed: boolean;
  /** What was on disk before, if no bundle was enforced. A revert goes back to this. */
  found?: Layout;
  /** It is a rollback, so the files that it replaces may have brought programs down. */
  undo?: boolean;
  /** All its files have been written, so any difference from them is someone else's work. */
  written?: boolean;
  /** How often the first owed action has been started without the agent living to see it end. */
  starts?: number;
  /** How the units that it may touch stood before it. */
  units?: UnitRecord[];
  /** The units that it stops and disables, since it takes their last file away. */
  retired?: string[];
  /** Why it has no rescue, though it needs one. */
  unguarded?: string;
  /** The paths that someone edited while the agent was away, which its revert leaves alone. */
  mended?: string[];
  /** The paths of `when` lists that it leaves as they are, and those that its revert does. */
  untouched?: { apply: string[]; revert: string[] };
  /** The node's files are right already, or no path is touched, so it needs no action and no drain. */
  quiet?: boolean;
  /** If it may reboot: the node's boot id before it wrote. Its revert reboots only if that has changed. */
  bootId?: string;
  /** The boot id under which the reboot that it owes was asked for. Any other one proves that reboot. */
  rebootingFrom?: string;
  /** Why the transaction is being reverted. */
  failure?: Failure;
}

export const UNKNOWN_HASH = 'unknown';

export interface StreamState {
  loaded?: {
    bundle: Bundle;
    attempt?: number;
    /** Of a first delivery: what it replaced and whether it ran an action, in case it is rolled back. */
    first?: Pick<Transaction, 'found' | 'disturbed' | 'quiet'>;
    unguarded?: string;
    /** How the units stood before it, since a rollback must start those that it has brought down. */
    units?: UnitRecord[];
  };
  /** The files came from `kcc agent -f`, and not from a cluster. */
  fromFolder?: boolean;
  /** Someone has mended the files by hand, so drift is only reported until the next change. */
  mended?: boolean;
  /** The content hash that the stream's programs were last told of. Unknown while actions run, or if they failed. */
  actedHash?: string;
  /** The transaction that is under way. */
  tx?: Transaction;
  failed?: Request & { failure: Failure };
  /** Why the actions of the last revert failed. The programs may not be running what is on disk. */
  revertFailure?: string;
  /** The actions that failed in that revert, and how the units stood before. The next transaction runs them again. */
  unfinished?: Pick<Transaction, 'owed' | 'units' | 'untouched'>;
  /** If that revert was of a first delivery: its handling, which a rollback needs and no loaded bundle has. */
  reverted?: Pick<Transaction, 'handling' | 'found'>;
}

export function isObserving(handling: Handling): boolean {
  return handling.mode === 'Observe';
}

export function layoutOf({
  bundle,
  handling,
  restores,
}: Pick<Transaction, 'bundle' | 'handling' | 'restores'>): Layout {
  if (restores) return restores;
  const placed = bundle?.files.filter(({ path }) => path !== undefined) ?? [];
  return { version: bundle, placed: isObserving(handling) ? undefined : placed };
}

/** Every file that the stream has, or that a transaction, a revert or a rollback may write. */
export function filesIn({ loaded, tx, reverted }: StreamState): BundleFile[] {
  const layouts = [loaded?.first?.found, tx?.found, tx?.restores, reverted?.found];
  return [loaded?.bundle.files, tx?.bundle?.files, ...layouts.map((layout) => layout?.placed)].flatMap(
    (files) => files ?? [],
  );
}

/** Every handling whose actions the stream may run. */
export function handlingsIn({ loaded, tx, reverted, unfinished }: StreamState): Handling[] {
  const handlings = [
    loaded?.bundle.handling,
    tx?.handling,
    reverted?.handling,
    unfinished && { onChange: unfinished.owed },
  ];
  return handlings.flatMap((handling) => handling ?? []);
}

/** The transaction's own actions, less those whose `when` it doesn't meet. */
export function dueActions({ handling, untouched }: Pick<Transaction, 'handling' | 'untouched'>): Action[] {
  return (handling.onChange ?? []).filter((action) => applies(action, untouched?.apply));
}

export function recordOf({ units }: Pick<Transaction, 'units'>, unit: string): UnitRecord | undefined {
  return units?.find((record) => record.unit === fullName(unit));
}

export function ranBefore(tx: Pick<Transaction, 'units'>, unit: string): boolean {
  return recordOf(tx, unit)?.instance !== undefined;
}

export function requestOf({ bundle, attempt }: Pick<Transaction, 'bundle' | 'attempt'>): Request {
  return { bundle: bundle?.name, attempt };
}

export function isSameRequest(a: Request | undefined, b: Request | undefined): boolean {
  return a === undefined || b === undefined ? a === b : a.bundle === b.bundle && a.attempt === b.attempt;
}
