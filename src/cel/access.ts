/** Fields, keys and indexes: `a.b`, `a[b]`, their optional forms, and `has(a.b)`. */
import { quote } from '../api/json-text.ts';
import { didYouMean } from '../api/suggest.ts';
import { raise } from './cost.ts';
import { requireConvertible, type Code, type Frame, type Scope } from './scope.ts';
import { constantText, sourceOf, type Expression, type ExpressionOf } from './syntax.ts';
import { RESERVED } from './tokens.ts';
import { BOOL, describeType, DYN, INT, optionalOf, parameter, STRING, unify, type Type } from './types.ts';
import { keyOf, Optional, Struct, typeName, Untyped, type Value } from './values.ts';

type Access = ExpressionOf<'member'>;

const ESCAPES: Record<string, string> = { __: 'underscores', '.': 'dot', '-': 'dash', '/': 'slash' };

/** The name of a field in CEL. A name that no escape can spell has none. */
export function escapeName(name: string): string | undefined {
  if (RESERVED.has(name)) return `__${name}__`;
  if (!/^[-A-Za-z_./][-\w./]*$/.test(name)) return undefined;
  return name.replace(/__|[-./]/g, (part) => `__${ESCAPES[part]}__`);
}

/** After a dot, a reserved word may stand unescaped. */
function selectedName(name: string): string {
  return RESERVED.has(name) ? `__${name}__` : name;
}

function fieldType(fields: ReadonlyMap<string, Type>, name: string, holder: string): Type {
  const type = fields.get(selectedName(name));
  return type ?? raise(`undefined field "${name}" in ${holder}${didYouMean(name, fields.keys())}`);
}

function memberType(type: Type, key: Type, { holder: holderNode, key: step }: Access): Type {
  const holder = sourceOf(holderNode);
  if (type.name === 'dyn') return DYN;
  if (type.fields && typeof step === 'string') return fieldType(type.fields, step, holder);
  const constant = typeof step === 'string' ? step : constantText(step);
  if (type.keys && constant !== undefined) {
    const { types, areAll } = type.keys;
    const known = types.get(constant);
    if (known) return known;
    if (areAll)
      return raise(`undefined field "${constant}" in ${holder}${didYouMean(constant, types.keys())}`);
  }
  if (type.name === 'map' && unify(parameter(type), key)) return parameter(type, 1);
  if (type.name === 'list' && unify(INT, key)) return parameter(type);
  if (typeof step === 'string') return raise(`${holder} has no field "${step}": it is ${describeType(type)}`);
  const name = escapeName(constant ?? '');
  const hint = type.fields && name ? `: write ${holder}.${name}` : '';
  return raise(`${holder} is ${describeType(type)}, and can't be indexed by ${describeType(key)}${hint}`);
}

function member(container: Value, key: Value, holder: string): Value | undefined {
  if (container instanceof Struct && typeof key === 'string') return container.get(selectedName(key));
  const index = keyOf(key);
  if (container instanceof Map) return index === undefined ? undefined : container.get(index);
  if (Array.isArray(container) && typeof index === 'bigint') return container[Number(index)];
  return raise(`${holder} is ${typeName(container)}, and has no key ${quote(index ?? typeName(key))}`);
}

function missing(container: Value, key: Value, holder: string): never {
  const name = quote(keyOf(key) ?? typeName(key));
  if (Array.isArray(container))
    return raise(`${holder} has no item ${name}: its size is ${container.length}`);
  return raise(`no such key: ${name} in ${holder}`);
}

interface Lookup {
  type: Type;
  read?: string[];
  /** Whether the container is an optional, which makes the result one too. */
  chained: boolean;
  find: (frame: Frame, required: boolean) => Value | undefined;
}

function lookup(node: Access, scope: Scope): Lookup {
  const { holder: holderNode, key: step } = node;
  const holder = sourceOf(holderNode);
  const container = scope.compile(holderNode);
  const key: Code = typeof step === 'string' ? { type: STRING, run: () => step } : scope.compile(step);
  const chained = container.type.name === 'optional';

  const constant = typeof step === 'string' ? step : constantText(step);
  if (constant !== undefined) container.read?.push(constant);
  return {
    type: memberType(chained ? parameter(container.type) : container.type, key.type, node),
    read: constant !== undefined ? container.read : undefined,
    chained,
    find(frame, required) {
      frame.meter.charge(1);
      const outer = container.run(frame);
      const inner = outer instanceof Optional ? outer.value : outer;
      // To has() and to `.?`, a null or a scalar simply lacks the key.
      if (inner === undefined || !(required || inner instanceof Map || Array.isArray(inner)))
        return undefined;
      const wanted = key.run(frame);
      const found = member(inner, wanted, holder);
      requireConvertible(found, frame);
      if (found === null && !required && inner instanceof Untyped) return undefined;
      return found === undefined && required ? missing(inner, wanted, holder) : found;
    },
  };
}

export function compileAccess(node: Access, scope: Scope): Code {
  const { type, read, chained, find } = lookup(node, scope);
  if (!chained && !node.optional) return { type, read, run: (frame) => find(frame, true) ?? null };
  return { type: optionalOf(type), read, run: (frame) => new Optional(find(frame, false)) };
}

export function compileHas([node, ...extra]: Expression[], scope: Scope): Code {
  if (node?.kind !== 'member' || typeof node.key !== 'string' || node.optional || extra.length > 0) {
    return raise(`has() takes a field, as in has(a.b); for a map's key, write 'b' in a`);
  }
  const { find } = lookup(node, scope);
  return { type: BOOL, run: (frame) => find(frame, false) !== undefined };
}
