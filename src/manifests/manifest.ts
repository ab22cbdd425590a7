import { describeRef, type KubeObject, type ObjectRef } from '../api/object.ts';
import type { Path } from '../schema/problem.ts';

/** An object, and where it was written. */
export interface Manifest {
  object: KubeObject;
  file: string;
  line: number;
  /** When the file last changed, in milliseconds. */
  modifiedAt: number;
  /** The line of a field, or of its nearest parent that is written down. */
  lineOf: (path: Path) => number;
  spellings?: Spelling[];
}

/** A number or boolean that was typed otherwise than it is stored, such as `1.0`, `0644` or `yes`. */
export interface Spelling {
  path: Path;
  text: string;
  value: boolean | number | bigint;
}

export interface Problem {
  file: string;
  line?: number;
  message: string;
  object?: ObjectRef;
}

export interface Parsed {
  manifests: Manifest[];
  problems: Problem[];
  warnings: Problem[];
}

export interface Reading extends Parsed {
  /** A file with no objects is empty, or caught while it is being saved. */
  files: { file: string; objects: number }[];
}

export function describeFileProblem({ file, line, message, object }: Problem): string {
  return `${file}${line === undefined ? '' : `:${line}`}: ${object ? `${describeRef(object)}: ` : ''}${message}`;
}
