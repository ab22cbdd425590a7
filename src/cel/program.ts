/** Compiles CEL. No library has Kubernetes' types and functions, or a limit on cost. */
import { fail, ok, type Result } from '../api/result.ts';
import { compile } from './compile.ts';
import { CelError, raise } from './cost.ts';
import { parse } from './parse.ts';
import { Scope, type Frame, type Notes } from './scope.ts';
import { describeType, DYN, type Type } from './types.ts';
import { typeName, type Value } from './values.ts';

export const MAX_EXPRESSION_LENGTH = 16_384;

export interface Program extends Notes {
  run(variables: Record<string, Value>, setting: Omit<Frame, 'slots'>): Result<Value>;
}

export function attempt<T>(work: () => T): Result<T> {
  try {
    return ok(work());
  } catch (error) {
    if (error instanceof CelError) return fail(error.message);
    throw error;
  }
}

export function compileProgram(text: string, variables: Record<string, Type>, wanted = DYN): Result<Program> {
  const expect = (actual: string): void => {
    if (wanted === DYN || actual === 'dyn' || actual === wanted.name) return;
    raise(`it must give a ${wanted.name}, not ${actual}`);
  };
  return attempt(() => {
    if (text.length > MAX_EXPRESSION_LENGTH) raise(`it is longer than ${MAX_EXPRESSION_LENGTH} characters`);
    if (text.trim() === '') raise('the expression is empty');
    const scope = Scope.root(variables, compile);
    const { type, run } = scope.compile(parse(text));
    expect(describeType(type));
    return {
      ...scope.notes,
      run: (values, setting) =>
        attempt(() => {
          const value = run({
            slots: Object.keys(variables).map((name) => values[name] ?? null),
            ...setting,
          });
          expect(typeName(value));
          return value;
        }),
    };
  });
}
