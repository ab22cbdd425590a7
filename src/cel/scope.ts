/** What the parts of the compiler share. */
import { CelError, raise, type Meter } from './cost.ts';
import { sourceOf, type Expression } from './syntax.ts';
import { clash, describeType, parameter, type Type } from './types.ts';
import { Optional, typeName, unconvertible, type Value } from './values.ts';

/** One evaluation: the variables' values, and what it has cost. */
export interface Frame {
  slots: Value[];
  meter: Meter;
  /** For a CRD's rule, which must fail wherever it would on the API server. */
  asServer?: boolean;
}

export function requireConvertible(value: Value | undefined, { asServer }: Frame): void {
  const flaw = asServer && typeof value === 'object' && value !== null && unconvertible.get(value);
  if (flaw) raise(`Kubernetes lets no rule use ${flaw}`);
}

/** A type-checked expression. */
export interface Code {
  type: Type;
  run: (frame: Frame) => Value;
  /** While it is only a declared variable and constant keys: its entry in `reads`, which a further key extends. */
  read?: string[];
  /** For a list that is written out: the type of each item. */
  itemTypes?: Type[];
}

/** Code that may give no value. */
export interface MaybeCode {
  type: Type;
  run: (frame: Frame) => Value | undefined;
}

type Compile = (node: Expression, scope: Scope) => Code;

/** What compiling has learnt of an expression. */
export interface Notes {
  /** Each use of a variable, with the constant keys that follow it: `['node', 'labels', 'region']`. */
  reads: string[][];
  /** Why Kubernetes would refuse it in a CRD, though it can be run. */
  objections: string[];
  /** The functions that it uses beyond those of Kubernetes 1.34. */
  extensions: Set<string>;
}

/** The variables in reach. A variable's slot is its position, and a later one hides an earlier. */
export class Scope {
  depth = 0;
  /** Inside the arguments of `format`, where a list may mix types. */
  formatting = false;

  private constructor(
    readonly variables: readonly { name: string; type: Type; declared?: boolean }[],
    readonly notes: Notes,
    private readonly compiler: Compile,
  ) {}

  static root(variables: Record<string, Type>, compiler: Compile): Scope {
    const declared = Object.entries(variables).map(([name, type]) => ({ name, type, declared: true }));
    return new Scope(declared, { reads: [], objections: [], extensions: new Set() }, compiler);
  }

  /** The parts of the compiler call back through this, so that none of them imports compile.ts. */
  compile(node: Expression): Code {
    return this.compiler(node, this);
  }

  with(variable: Expression | undefined, type: Type): Scope {
    if (variable?.kind !== 'name') return raise('a macro needs a plain name for its variable');
    const inner = new Scope([...this.variables, { name: variable.name, type }], this.notes, this.compiler);
    return Object.assign(inner, { depth: this.depth, formatting: this.formatting });
  }

  /** Notes types that Kubernetes wants to be one. */
  expectOneType(node: Expression, [first, ...others]: Type[]): void {
    const other = first && others.find((type) => clash(first, type));
    if (!other) return;
    const types =
      first.fields && other.fields
        ? 'objects of two schemas'
        : `${describeType(first)} and ${describeType(other)}`;
    const hint = [first.name, other.name].includes('null_type') ? ': test a field with has()' : '';
    this.notes.objections.push(`${sourceOf(node)} mixes ${types}${hint}`);
  }

  slotOf(name: string): number {
    return this.variables.findLastIndex((variable) => variable.name === name);
  }
}

/** Compiles what must be true or false. */
export function condition(node: Expression, scope: Scope): (frame: Frame) => boolean {
  const { type, run } = scope.compile(node);
  const refuse = (actual: string): never => raise(`${sourceOf(node)} must be a bool, not ${actual}`);
  if (type.name !== 'bool' && type.name !== 'dyn') refuse(describeType(type));
  return (frame) => {
    const value = run(frame);
    return typeof value === 'boolean' ? value : refuse(typeName(value));
  };
}

/** Compiles what must be optional, and unwraps it: an empty one gives nothing. */
export function optionalValue(node: Expression, scope: Scope): MaybeCode {
  const { type, run } = scope.compile(node);
  const refuse = (): never => raise(`${sourceOf(node)} is not optional: write a.?b or a[?b]`);
  if (type.name !== 'optional' && type.name !== 'dyn') refuse();
  return {
    type: parameter(type),
    run(frame) {
      frame.meter.charge(1);
      const value = run(frame);
      return value instanceof Optional ? value.value : refuse();
    },
  };
}

/** Unwinding the stack takes as long as this many operations. */
const FAULT_COST = 10;

/**
 * CEL's `||` (decisive: true) and `&&` (decisive: false) over `count` terms. A decisive term wins over an
 * error in any other term, but never over the cost limit.
 */
export function decide(
  decisive: boolean,
  count: number,
  term: (i: number) => boolean,
  meter: Meter,
): boolean {
  let fault: CelError | undefined;
  for (let i = 0; i < count; i++) {
    try {
      if (term(i) === decisive) return decisive;
    } catch (error) {
      if (!(error instanceof CelError)) throw error;
      meter.charge(FAULT_COST);
      fault ??= error;
    }
  }
  return fault ? raise(fault.message) : !decisive;
}
