/**
 * Edits the keys of a config file, and leaves every other byte alone. Everything here is pure: text in, text out.
 * Keep a byte order mark in the text, as U+FEFF. Each result is read back by a second parser, and is refused unless
 * exactly the intended keys differ. A text has at most `MAX_EDITED_BYTES`, and nests at most `MAX_NESTING` deep.
 *
 * | format     | its value |
 * |------------|-----------|
 * | `toml`, `json` (comments too), `yaml` (1.1) | Maps, lists and scalars. |
 * | `ini`      | `{Section: {Key: text}}`. A repeated key is a list, and a list of one is the same as its item. |
 * | `keyvalue` | One flat map of text. A longer path is joined by dots. Of a repeated key, the last counts. |
 * | `env`      | One flat map of text, without its quotes. Of a repeated key, the last counts. |
 *
 * The last three hold only text, so a number or boolean that is set there reads back as a string.
 *
 * A YAML file of several documents reads as a list of them. A fragment is one document, and merges into the one
 * that has its `kind`.
 *
 * `loadEditor` loads one format, `EDITORS` in editors.ts has them all, and `loadBlockMerger` is for text
 * that has no format. value.ts has `toJson`, `keyName` and `clashOf`. To make a whole file from data,
 * edit the empty text: `edit('', [{ op: 'set', path: [], value }])`. This module loads no format until asked.
 */
import type { KeyPath, Value } from './value.ts';

export type { KeyPath, Value };
export type EditFormat = 'toml' | 'yaml' | 'json' | 'ini' | 'keyvalue' | 'env';

/** `error` is a whole message, which names the line or key. They are also given apart, where they are known. */
export type Edited<T> = { ok: true; value: T } | { ok: false; error: string; line?: number; path?: KeyPath };

/**
 * `set` makes the maps that lead to its key, and replaces what is there, a map too. An index equal to a list's
 * length adds an item. Deleting what isn't there does nothing. Any `Json` is a `Value`.
 */
export type Edit = { op: 'set'; path: KeyPath; value: Value } | { op: 'delete'; path: KeyPath };

export interface Fragment {
  /** In the file's format. Its maps merge at every depth, and its scalars and lists replace. */
  text: string;
  /** Lists of the fragment whose items the file's list only has to contain. Missing items go at its end. */
  append?: readonly KeyPath[];
  /** Keys that must not be there. These paths, like those of `append`, lead through maps only. */
  remove?: readonly KeyPath[];
}

/** What a merge replaced. It is plain JSON, to be stored as it is and handed back. */
export interface Undo {
  version: 1;
  /** The fragment's `kind`, which picks one of several documents. */
  kind?: string;
  /** Each key that the merge changed, with what it held before and after, encoded. A missing side was absent. */
  keys: { path: string[]; before?: string; after?: string; appended?: true }[];
  /** The SHA-256 of the merged text. While the file still has it, `hunks` alone give the original. */
  sha256: string;
  /** At offset `at` of the merged text, `now` stands for `was`, between the texts `lead` and `tail`. */
  hunks?: { at: number; was: string; now: string; lead: string; tail: string }[];
}

export interface Rewritten {
  text: string;
  /** The keys whose values differ from those of the given text. If there are none, `text` is the given text. */
  changed: KeyPath[];
}

export interface Merged extends Rewritten {
  undo: Undo;
}

/** A key that a fragment owns, with all beneath it. `map` only asks that a map, even an empty one, is there. */
export interface Claim {
  path: KeyPath;
  how: 'set' | 'append' | 'remove' | 'map';
}

export interface Merger {
  /**
   * Merges a fragment into a file's text, which is `''` if there is no file. A map where the file has a scalar or a
   * list, or the reverse, is an error. To look for drift, merge and see whether `changed` is empty.
   *
   * Pass the record of this owner's `earlier` merge, if there is one, and keep the new record in its place. Keys
   * that the fragment has dropped then go back, and the others keep their first value to put back, unless another
   * tool has set them since: then it is that tool's value.
   *
   * Pass the records of `others` who merge into this file, so that a map which one of them made goes with the last
   * key in it, whichever of them leaves first.
   */
  merge(text: string, fragment: Fragment, earlier?: Undo, others?: readonly Undo[]): Edited<Merged>;
  /**
   * Gives the original bytes if nobody else has edited the file. Otherwise it puts back each key that still holds
   * what the merge wrote. Maps that the merge made go if they are empty. Appended items go, and others' items stay.
   */
  undo(text: string, record: Undo): Edited<Rewritten>;
  /** Also checks the fragment: it parses, `append` names its lists, and `remove` names nothing that it sets. */
  claims(fragment: Fragment): Edited<Claim[]>;
}

export interface Editor extends Merger {
  /** A text with nothing but comments is an empty map. `toJson` gives the value as plain JSON. */
  read(text: string): Edited<Value>;
  /**
   * Applies the edits in order. Setting the value that a key has changes no byte, nor does setting 1 where the file
   * has 1.0. In TOML, whose readers tell them apart, a whole number that replaces a float is written as a float.
   */
  edit(text: string, edits: readonly Edit[]): Edited<string>;
}

const LOADERS: Record<EditFormat, () => Promise<{ editor: Editor }>> = {
  toml: () => import('./formats/toml.ts'),
  yaml: () => import('./formats/yaml.ts'),
  json: () => import('./formats/json.ts'),
  ini: () => import('./formats/ini.ts'),
  keyvalue: () => import('./formats/keyvalue.ts'),
  env: () => import('./formats/env.ts'),
};

export async function loadEditor(format: EditFormat): Promise<Editor> {
  return (await LOADERS[format]()).editor;
}

/**
 * Keeps a fragment's text between the lines `# BEGIN kcc OWNER` and `# END kcc OWNER`. Its one key, in `changed`
 * and in claims, is `['# BEGIN kcc OWNER']`. It takes neither `append` nor `remove`.
 */
export async function loadBlockMerger(owner: string): Promise<Merger> {
  return (await import('./formats/block.ts')).blockMerger(owner);
}
