/** What a format must supply. Merging, undoing and checking are the same for all. */
import type { Splice } from './splices.ts';
import type { KeyPath, Value } from './value.ts';

/** A file's text, made regular: it has no byte order mark, and its last line is ended. */
export interface Source {
  text: string;
  /** The line end that new lines get. */
  eol: string;
  /** The last line end isn't in the file, and will be taken off again. */
  isUnended: boolean;
}

export interface Parsed {
  value: Value;
  /** The value is a list of YAML documents. */
  hasDocuments?: boolean;
  /** The least change, in any order, that gives the text another value. */
  splicesTo(value: Value): Splice[];
}

export interface Syntax {
  /** It may pass over faults that `reread` finds. */
  parse(source: Source): Parsed;
  /** The second parser, which shares no code with the first. It gives plain values. */
  reread(text: string): unknown;
  /** Reads a fragment, if that differs from a file. */
  parseFragment?(text: string): Value;
  /** A value as it would read back. It refuses what the format can't hold. */
  conform?(value: Value): Value;
  /** The path by which a key reads back. */
  conformPath?(path: KeyPath): KeyPath;
  /** Whether a text would mean something else without its last line end. */
  needsLastLineEnd?(text: string): boolean;
  /** Readers tell 2 from 2.0. */
  hasTypedFloats?: boolean;
  /** A list is a repeated key, so one item is a list too, and an empty item clears those before it. */
  hasRepeatedKeys?: boolean;
  /** Its keys are marked as ours, so they go back even if someone has edited them. */
  isMarked?: boolean;
}
