/**
 * The agent's records on disk: `{"format": 1, "sha256": …, "state": …}`, with files' contents in base64.
 * The checksum stands in for a schema: what passes it is what an agent wrote.
 */
import fs from 'node:fs';
import { isJsonObject } from '../../api/json.ts';
import type { Handling } from '../../api/kinds/handling.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { filesIn, handlingsIn, type StreamState } from '../stream/state.ts';
import { ifPresent, replaceFile, sha256, textImage } from './durable.ts';

type StoredState = Omit<StreamState, 'tx'> & { move?: StreamState['tx'] };

export function stringify(state: unknown): string {
  return JSON.stringify(state, (_key, value: unknown) =>
    isJsonObject(value) && Buffer.isBuffer(value.content)
      ? { ...value, content: value.content.toString('base64') }
      : value,
  );
}

export function writeRecord(path: string, format: number, state: unknown): Promise<void> {
  const body = stringify(state);
  return replaceFile(
    path,
    textImage(`{"format":${format},"sha256":"${sha256(body)}","state":${body}}\n`, 0o600),
  );
}

/** Gives `undefined` where there is no record. An error never quotes the file. */
export function readRecord<T>(path: string, formats: readonly number[]): Result<T | undefined> {
  try {
    const text = ifPresent(() => fs.readFileSync(path, 'utf8'));
    if (text === undefined) return ok(undefined);
    const stored = JSON.parse(text, (key, value: unknown) =>
      key === 'content' ? Buffer.from(value as string, 'base64') : value,
    ) as { format: number; sha256: unknown; state: T };
    if (!formats.includes(stored.format))
      return fail(`it isn't in format ${formats.join(' or ')}, which this agent reads`);
    if (stored.sha256 !== sha256(stringify(stored.state))) return fail('its checksum is wrong');
    return ok(stored.state);
  } catch (error) {
    const unreadable = error instanceof Error && 'syscall' in error;
    return fail(unreadable ? error.message : "it isn't the JSON that an agent writes");
  }
}

/**
 * A stream's state is in format 2 exactly when it has a merged, absent or secret file, a `when`, a drain or a reboot. An older
 * agent refuses that format, and leaves the files alone. Otherwise it would write a fragment as the whole file, or act
 * where it must not.
 */
export function writeState(path: string, state: StreamState): Promise<void> {
  const { tx, ...rest } = state;
  const isNew = ({ onChange = [], onRemove = [], drain }: Handling): boolean =>
    drain !== undefined || [...onChange, ...onRemove].some(({ when, reboot }) => when ?? reboot);
  const edits = filesIn(state).some(({ merge, absent, secret }) => merge ?? absent ?? secret);
  const format = edits || handlingsIn(state).some(isNew) ? 2 : 1;
  return writeRecord(path, format, { ...rest, move: tx } satisfies StoredState);
}

export function readState(path: string): Result<StreamState> {
  const read = readRecord<StoredState>(path, [1, 2]);
  if (!read.ok) return read;
  const { move, ...rest } = read.value ?? {};
  return ok(move ? { ...rest, tx: move } : rest);
}
