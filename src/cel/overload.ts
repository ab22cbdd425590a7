import type { Meter } from './cost.ts';
import { named, type Type } from './types.ts';
import type { Value } from './values.ts';

/** It gets the arguments that its signature promises, a method's receiver first, and then the meter. */
export type Implementation = (...args: never[]) => Value;

/**
 * Functions by signature: `name(int, list<T>): T`. A method is written `.name`, with its receiver as the first
 * parameter.
 */
export type Library = Record<string, Implementation>;

export interface Overload {
  parameters: Type[];
  result: Type;
  run: (...args: (Value | Meter)[]) => Value;
}

function parseTypes(text: string): Type[] {
  const tokens = text.match(/\w+|[<>]/g) ?? [];
  const list = (): Type[] => {
    const types: Type[] = [];
    for (let name = tokens.shift(); name !== undefined && name !== '>'; name = tokens.shift()) {
      types.push(tokens[0] === '<' && tokens.shift() ? named(name, ...list()) : named(name));
    }
    return types;
  };
  return list();
}

export function overloadOf(signature: string, implementation: Implementation): Overload {
  const parameters = parseTypes(signature.slice(signature.indexOf('(')));
  const result = parameters.pop();
  if (!result) throw new Error(`${signature} has no result`);
  return { parameters, result, run: implementation as unknown as Overload['run'] };
}

/** The same functions, each with a further cost. */
export function costing(units: number, library: Library): Library {
  const charged = ([signature, run]: [string, Implementation]): [string, Implementation] => [
    signature,
    (...args) => {
      (args.at(-1) as unknown as Meter).charge(units);
      return run(...args);
    },
  ];
  return Object.fromEntries(Object.entries(library).map(charged));
}

/** The same functions for each of several types. */
export function forEachType(types: string[], define: (type: string) => Library): Library {
  return Object.fromEntries(types.flatMap((type) => Object.entries(define(type))));
}
