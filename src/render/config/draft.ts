import {
  isJsonObject,
  jsonEqual,
  nestsDeeperThan,
  weightOf,
  type Json,
  type JsonObject,
} from '../../api/json.ts';
import { MAX_NESTING, MAX_WEIGHT, TOO_DEEP, TOO_LARGE } from '../../api/limits.ts';
import { describeRef, type ObjectRef } from '../../api/object.ts';
import type { Path } from '../../schema/problem.ts';
import type { ParsedFiles } from '../parse/parsed-files.ts';
import type { Change } from '../release.ts';
import { copyOnce, getField, setField, type Copies } from './field-path.ts';
import { toPointer } from './pointer.ts';

export interface Author {
  by: ObjectRef;
  via: string;
}

/** A change, with its author still in a form that a fault can name. */
export interface Edit {
  by: ObjectRef;
  change: Change;
}

export function editOf({ by, via }: Author, path: Path, from: Json | undefined, to: Json | undefined): Edit {
  return {
    by,
    change: { path: toPointer(path), by: describeRef(by), via, from: from ?? null, to: to ?? null },
  };
}

/**
 * A config on its way through inputs and policies, and the record of who changed what. It mutates nothing that it
 * was given or has recorded. Each method returns why it couldn't, or nothing.
 */
export class Draft {
  config: JsonObject;
  readonly edits: Edit[] = [];
  private readonly copies: Copies = new Set();
  private written = 0;

  /** `parsed` is for a NodeFileSet. Its parsed files then have `data` to edit, until `close`. */
  constructor(
    config: JsonObject,
    readonly parsed?: ParsedFiles,
  ) {
    this.config = parsed?.open(config) ?? config;
  }

  close(): this {
    this.config = this.parsed?.close(this.config) ?? this.config;
    return this;
  }

  set(path: Path, value: Json, author: Author): string | undefined {
    const from = getField(this.config, path);
    if (jsonEqual(from, value)) return undefined;
    return this.admit(path, value) ?? this.commit(path, value, editOf(author, path, from, value));
  }

  /** Like `set`, but in a list the later items move up. */
  insert(path: Path, value: Json, author: Author): string | undefined {
    const [parentPath, step] = [path.slice(0, -1), path.at(-1)];
    const list = getField(this.config, parentPath);
    if (typeof step !== 'number' || !Array.isArray(list)) return this.set(path, value, author);
    const edit = editOf(author, path, undefined, value);
    return this.admit(path, value) ?? this.commit(parentPath, list.toSpliced(step, 0, value), edit);
  }

  remove(path: Path, author: Author): string | undefined {
    const [parentPath, step] = [path.slice(0, -1), path.at(-1)];
    const parent = getField(this.config, parentPath);
    const edit = editOf(author, path, getField(this.config, path), undefined);
    if (typeof step === 'number' && Array.isArray(parent)) {
      return this.commit(parentPath, parent.toSpliced(step, 1), edit);
    }
    if (step === undefined || !isJsonObject(parent)) return "the whole config can't be removed";
    const rest = copyOnce(parent, this.copies);
    delete rest[step];
    return this.commit(parentPath, rest, edit, path);
  }

  private admit(path: Path, value: Json): string | undefined {
    const room = MAX_NESTING - path.length;
    if (room < 0 || nestsDeeperThan(value, room)) return `the result ${TOO_DEEP}`;
    this.written += weightOf(value);
    return this.written > MAX_WEIGHT ? `the result is ${TOO_LARGE}` : undefined;
  }

  private commit(path: Path, value: Json, edit: Edit, edited: Path = path): string | undefined {
    const next = setField(this.config, path, value, this.copies);
    if (!next.ok) return next.error;
    this.config = this.parsed?.open(next.value, edited) ?? next.value;
    this.edits.push(edit);
    this.freeze(edit.change.from);
    return undefined;
  }

  /** Parts of an old value can live on in the new one, as when lists merge. A later edit must copy them anew. */
  private freeze(recorded: Json): void {
    if (typeof recorded !== 'object' || recorded === null) return;
    this.copies.delete(recorded);
    for (const part of Object.values(recorded)) this.freeze(part);
  }
}
