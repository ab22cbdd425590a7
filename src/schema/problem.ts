import type { Path } from '../api/field-path.ts';
import { clip } from '../api/limits.ts';

export type { Path };

export interface FieldProblem {
  path: Path;
  message: string;
}

/** Problems in short, for code that finds many kinds of them. */
export type Objections = Generator<[path: Path, message: string], void, void>;

/** The problems of a part, as problems of the whole. */
export function beneath(path: Path, problems: Iterable<FieldProblem>): FieldProblem[] {
  return [...problems].map((problem) => ({ ...problem, path: [...path, ...problem.path] }));
}

/** A field path as users write it: `files['config.toml'].data.mirrors[0].host`. */
export function describePath(path: Path): string {
  const steps = path.map((step) => {
    if (typeof step === 'number') return `[${step}]`;
    return /^[A-Za-z_][\w-]*$/.test(step) ? `.${step}` : `['${clip(step, 320).replace(/['\\]/g, '\\$&')}']`;
  });
  return steps.join('').replace(/^\./, '');
}

export function describeProblem({ path, message }: FieldProblem): string {
  return path.length === 0 ? message : `${describePath(path)}: ${message}`;
}
