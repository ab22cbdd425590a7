/** CEL's static types. */

export interface Type {
  /** Such as `int`, `list` or `quantity`. In a signature, a capital letter stands for any one type, and `O` for one with an order. */
  name: string;
  /** The types of a list's items, a map's keys and values, or an optional's value. */
  of: readonly Type[];
  /** How many names it takes to write. */
  size: number;
  /** An object's visible fields, by their escaped names. */
  fields?: ReadonlyMap<string, Type>;
  /** The keys of a map whose values have types of their own, and whether it can have no others. */
  keys?: { types: ReadonlyMap<string, Type>; areAll: boolean };
}

export const named = (name: string, ...of: Type[]): Type => ({
  name,
  of,
  size: of.reduce((sum, { size }) => sum + size, 1),
});
export const listOf = (item: Type): Type => named('list', item);
export const mapOf = (key: Type, value: Type): Type => named('map', key, value);
export const optionalOf = (value: Type): Type => named('optional', value);

export const DYN = named('dyn');
export const BOOL = named('bool');
export const INT = named('int');
export const STRING = named('string');

export const ORDERED = ['int', 'uint', 'double', 'bool', 'string', 'bytes', 'duration', 'timestamp'];

export function describeType({ name, of }: Type): string {
  return of.length === 0 ? name : `${name}(${of.map(describeType).join(', ')})`;
}

/** A type's parameter. Whatever `dyn` holds is `dyn`. */
export function parameter(type: Type, index = 0): Type {
  return type.of[index] ?? DYN;
}

/** The type that covers both, or nothing if they can't meet. */
export function unify(a: Type, b: Type): Type | undefined {
  if (a === b) return a;
  if ([a.name, b.name].some((name) => name === 'dyn' || name === 'null_type')) return DYN;
  if (a.name !== b.name) return undefined;
  if (a.fields) return a.fields === b.fields ? a : DYN;
  const of = a.of.map((inner, index) => unify(inner, parameter(b, index)));
  return of.every((inner) => inner !== undefined) ? named(a.name, ...of) : undefined;
}

const NEVER_NULL = ['int', 'uint', 'double', 'bool', 'string', 'bytes', 'list', 'map'];

/** Whether Kubernetes keeps two types apart. Unlike `unify`, it won't let null meet a string, or two schemas meet. */
export function clash(a: Type, b: Type): boolean {
  const names = [a.name, b.name];
  if (names.includes('dyn')) return false;
  if (names.includes('null_type')) return names.some((name) => NEVER_NULL.includes(name));
  return a.name !== b.name || a.fields !== b.fields || a.of.some((inner, i) => clash(inner, parameter(b, i)));
}

const isVariable = ({ name }: Type): boolean => /^[A-Z]$/.test(name);

/** Whether an argument fits a signature's parameter. It records what each type variable stands for. */
export function bind(wanted: Type, actual: Type, bound: Map<string, Type>): boolean {
  if (isVariable(wanted)) {
    if (wanted.name === 'O' && actual.name !== 'dyn' && !ORDERED.includes(actual.name)) return false;
    const both = unify(bound.get(wanted.name) ?? actual, actual);
    if (both) bound.set(wanted.name, both);
    return both !== undefined;
  }
  if (wanted.name === 'dyn') return true;
  if (actual.name !== 'dyn' && actual.name !== wanted.name) return false;
  return wanted.of.every((inner, index) => bind(inner, parameter(actual, index), bound));
}

export function substitute(type: Type, bound: ReadonlyMap<string, Type>): Type {
  if (isVariable(type)) return bound.get(type.name) ?? DYN;
  return named(type.name, ...type.of.map((inner) => substitute(inner, bound)));
}
