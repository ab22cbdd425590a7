/** What differs between two bundles, and what an agent runs to get from one to the other. */
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import type { Bundle, BundleFile } from '../../api/bundle.ts';
import { compareUtf8, digest } from '../../api/go-json.ts';
import { jsonEqual } from '../../api/json.ts';
import type { Action } from '../../api/kinds/handling.ts';
import { applies } from '../../api/when.ts';
import { mergedKeys } from '../../render/bundle/fragment.ts';
import { untouchedBetween } from '../../render/bundle/when.ts';
import { describeKey, describePlacing, describeSecretFile } from '../placing.ts';
import { keepsMode, modeOf, textOf } from '../render.ts';

export interface BundleChange {
  /** A unified diff. */
  diff: string;
  /** Whether the content hash changes, which alone restarts anything. */
  restarts: boolean;
  /** Those whose `when` the change meets. */
  actions: string[];
  drains: boolean;
  reboots: boolean;
  /** Why less happens than the diff suggests. */
  note?: string;
}

/** Finding the shortest diff takes the square of this. Beyond it, every line counts as changed. */
const MAX_EDITS = 1000;

export function hunks(before: string, after: string): string[] {
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITS });
  const marked = (text: string, mark: string): string[] =>
    text === ''
      ? []
      : text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => mark + line);
  const whole = (): NonNullable<typeof patch>['hunks'] => {
    const [old, next] = [marked(before, '-'), marked(after, '+')];
    return [
      { oldStart: 1, oldLines: old.length, newStart: 1, newLines: next.length, lines: old.concat(next) },
    ];
  };
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  return (patch?.hunks ?? whole()).flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ]);
}

function settingsOf(file: BundleFile): Record<string, string> {
  const { path = 'none', owner = 'none', inPlace, merge, absent = false } = file;
  const mode = keepsMode(file) ? 'kept' : modeOf(file);
  return {
    path,
    mode,
    owner,
    inPlace: String(inPlace),
    merge: merge?.format ?? 'none',
    absent: String(absent),
  };
}

export function bodyOf(file: Pick<BundleFile, 'content' | 'secret'> | undefined): string {
  if (!file) return '';
  if (file.secret) return `(secret: ${describeSecretFile(file.secret)})\n`;
  return (
    textOf(file) ?? `(binary, ${file.content.length} bytes, ${digest(file.content.toString('base64'), 8)})\n`
  );
}

function keysOf(file: BundleFile | undefined): string | undefined {
  return file ? mergedKeys(file)?.reduce((text, key) => `${text}${describeKey(key)}\n`, '') : '';
}

/** Fragments are compared by their keys. Where those are the same, as after an edit of a comment, by their text. */
function bodiesOf(before: BundleFile | undefined, after: BundleFile | undefined): [string, string] {
  const [old, next] = [keysOf(before), keysOf(after)];
  if (old !== undefined && next !== undefined && old !== next) return [old, next];
  return [bodyOf(before), bodyOf(after)];
}

function placingNote(before: BundleFile | undefined, after: BundleFile | undefined): string | undefined {
  if (after) return describePlacing(after);
  if (before?.absent) return `what stood at ${before.path} comes back`;
  return before?.merge && `no longer merged into ${before.path}`;
}

function fileDiff(name: string, before: BundleFile | undefined, after: BundleFile | undefined): string[] {
  const [old, next] = before && after ? [settingsOf(before), settingsOf(after)] : [{}, {}];
  const settings = Object.keys(next).flatMap((key) =>
    old[key] === next[key] ? [] : `${name}: ${key} ${old[key]} -> ${next[key]}`,
  );
  const isSame =
    before &&
    after &&
    before.content.equals(after.content) &&
    jsonEqual([before.merge, before.secret], [after.merge, after.secret]);
  if (isSame && settings.length === 0) return [];
  const placing = placingNote(before, after);
  const notes = placing ? [`${name}: ${placing}`, ...settings] : settings;
  const changes = isSame ? [] : hunks(...bodiesOf(before, after));
  if (changes.length === 0 && notes.length > 0) return notes;
  const header = [`--- ${before ? `a/${name}` : '/dev/null'}`, `+++ ${after ? `b/${name}` : '/dev/null'}`];
  return [...notes, ...header, ...changes];
}

function handlingDiff(before: Bundle, after: Bundle): string[] {
  const textFor = ({ handling }: Bundle): string =>
    Object.keys(handling).length === 0 ? '' : stringify(handling, { sortMapEntries: true, lineWidth: 0 });
  const lines = hunks(textFor(before), textFor(after));
  return lines.length === 0 ? [] : ['--- a/(handling)', '+++ b/(handling)', ...lines];
}

function describeAction({ signal, systemd, http, exec, reboot }: Action): string {
  if (reboot) return 'reboot';
  if (systemd) return `systemd ${systemd.action ?? 'restart'} ${systemd.unit}`;
  if (signal) return `signal ${signal.name ?? 'SIGHUP'} to ${signal.process ?? signal.pidFile}`;
  if (http) return `http ${http.method ?? 'POST'} :${http.port}${http.path ?? '/'}`;
  return `exec ${exec?.command.map((word) => (/^[^\s"]+$/.test(word) ? word : JSON.stringify(word))).join(' ')}`;
}

function whyQuiet(before: Bundle | undefined, after: Bundle | undefined, keep: boolean): string | undefined {
  if ((after ?? before)?.handling.mode === 'Observe')
    return 'mode is Observe: no path is touched and no action runs';
  if (!after && (keep || before?.handling.deletionPolicy === 'Keep'))
    return 'deletionPolicy is Keep: the files stay, unmanaged';
  if (before?.handling.mode === 'Observe') return undefined;
  return before?.hash === after?.hash ? 'only the handling changes: no restart' : undefined;
}

/** An absent bundle stands for no files. `keep` says that the stream's deletionPolicy is Keep by now. */
export function bundleChange(
  before: Bundle | undefined,
  after: Bundle | undefined,
  keep = false,
): BundleChange {
  const [old, next] = [before, after].map(
    (bundle) => new Map(bundle?.files.map((file) => [file.name, file])),
  );
  const names = [...new Set([...(old?.keys() ?? []), ...(next?.keys() ?? [])])].sort(compareUtf8);
  const lines = [
    ...names.flatMap((name) => fileDiff(name, old?.get(name), next?.get(name))),
    ...(before && after ? handlingDiff(before, after) : []),
  ];
  const quiet = whyQuiet(before, after, keep);
  const placed = after?.files.length && after.files.every(({ path }) => path !== undefined);
  const loaded = before?.handling.mode === 'Observe' ? undefined : before;
  const {
    onChange = [],
    onRemove = onChange,
    drain,
  } = (quiet ? undefined : (after ?? before))?.handling ?? {};
  const untouched = untouchedBetween(loaded, after);
  const due = (after ? onChange : onRemove).filter((action) => applies(action, untouched));
  const drains = drain !== undefined && applies(drain, untouched);
  const first = placed && (due.length > 0 || drains) && !loaded;
  const spared = `a node whose files are right already runs no action${drains ? ', and is not drained' : ''}`;
  return {
    diff: lines.map((line) => `${line}\n`).join(''),
    restarts: before?.hash !== after?.hash && (after !== undefined || !quiet),
    actions: due.map(describeAction),
    drains,
    reboots: due.some(({ reboot }) => reboot),
    note: quiet ?? (first ? spared : undefined),
  };
}
