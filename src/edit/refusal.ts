/** Why a text can't be read or edited. It is thrown inside this folder, and leaves it as a result. */
import { MAX_EDITED_BYTES, MAX_NESTING, clip } from '../api/limits.ts';
import type { Edited } from './editor.ts';
import { keyName, type KeyPath } from './value.ts';

export const TOO_DEEP = `it is nested more than ${MAX_NESTING} levels deep`;
export const TOO_LARGE = `larger than ${MAX_EDITED_BYTES / 2 ** 20} MiB, the limit for editing keys`;

/** Its message never quotes a value, which may be a secret. */
export class Refusal extends Error {
  readonly place: { line?: number; path?: KeyPath };

  constructor(message: string, place: Refusal['place'] = {}) {
    super(message);
    this.place = place;
  }
}

export function atLine(line: number, reason: string): Refusal {
  return new Refusal(`line ${line}: ${reason}`, { line });
}

export function atOffset(text: string, offset: number, reason: string): Refusal {
  // The end of the text counts as its last line.
  return atLine(text.slice(0, Math.max(0, Math.min(offset, text.length - 1))).split('\n').length, reason);
}

export function atKey(path: KeyPath, reason: string): Refusal {
  return new Refusal(`${clip(keyName(path), 400)}: ${reason}`, { path });
}

export function attempt<T>(work: () => T): Edited<T> {
  try {
    return { ok: true, value: work() };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { ok: false, error: error.message, ...error.place };
  }
}
