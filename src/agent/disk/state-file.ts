/**
 * A stream's state on disk: `{"format": 1, "sha256": …, "state": …}`, with files' contents in base64.
 * The checksum stands in for a schema: what passes it is what an agent wrote.
 */
import fs from 'node:fs';
import { isJsonObject } from '../../api/json.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import type { StreamState } from '../stream/state.ts';
import { ifPresent, replaceFile, sha256, textImage } from './durable.ts';

const FORMAT = 1;

type StoredState = Omit<StreamState, 'tx'> & { move?: StreamState['tx'] };

function stringify(state: unknown): string {
  return JSON.stringify(state, (_key, value: unknown) =>
    isJsonObject(value) && Buffer.isBuffer(value.content)
      ? { ...value, content: value.content.toString('base64') }
      : value,
  );
}

export function writeState(path: string, { tx, ...rest }: StreamState): Promise<void> {
  const body = stringify({ ...rest, move: tx } satisfies StoredState);
  const text = `{"format":${FORMAT},"sha256":"${sha256(body)}","state":${body}}\n`;
  return replaceFile(path, textImage(text, 0o600));
}

/** Gives `undefined` where there is no state. An error never quotes the file. */
export function readState(path: string): Result<StreamState | undefined> {
  try {
    const text = ifPresent(() => fs.readFileSync(path, 'utf8'));
    if (text === undefined) return ok(undefined);
    const stored = JSON.parse(text, (key, value: unknown) =>
      key === 'content' ? Buffer.from(value as string, 'base64') : value,
    ) as { format: unknown; sha256: unknown; state: StoredState };
    if (stored.format !== FORMAT) return fail(`it isn't in format ${FORMAT}, the one that this agent reads`);
    if (stored.sha256 !== sha256(stringify(stored.state))) return fail('its checksum is wrong');
    const { move, ...rest } = stored.state;
    return ok({ ...rest, tx: move });
  } catch (error) {
    const unreadable = error instanceof Error && 'syscall' in error;
    return fail(unreadable ? error.message : "it isn't the JSON that an agent writes");
  }
}
