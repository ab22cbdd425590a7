/** Type-checks a syntax tree, and turns it into closures. */
import { getKey } from '../api/json.ts';
import { compileAccess, compileHas } from './access.ts';
import { checkArguments, compileCall, isFunction } from './call.ts';
import { raise } from './cost.ts';
import { compileList, compileMap } from './literals.ts';
import { MACROS } from './macros.ts';
import { condition, decide, type Code, type Scope } from './scope.ts';
import { sourceOf, type Expression, type ExpressionOf } from './syntax.ts';
import { BOOL, describeType, named, unify } from './types.ts';
import { Boxed, typeName } from './values.ts';

const MAX_DEPTH = 500;
/** A type such as that of `{x: x}` can double with each step, and comparing two would never end. */
const MAX_TYPE_SIZE = 500;

const TYPE_NAMES = new Map([
  ...'bool int uint double string bytes list map null_type type'
    .split(' ')
    .map((name) => [name, name] as const),
  ['optional_type', 'optional'],
  ['google.protobuf.Duration', 'duration'],
  ['google.protobuf.Timestamp', 'timestamp'],
  ['net.IP', 'ip'],
  ['net.CIDR', 'cidr'],
]);
/** Kubernetes 1.34 refuses these in a new CRD. */
const EXTENSIONS = /^(cel\.bind|lists\.range|\.(sort|sortBy|distinct|reverse|slice|flatten|sign))$/;

export function compile(node: Expression, scope: Scope): Code {
  if (++scope.depth > MAX_DEPTH) raise('it is nested too deeply');
  const code = compileNode(node, scope);
  if (code.type.size > MAX_TYPE_SIZE) raise('its type is nested too deeply');
  scope.depth--;
  return code;
}

function compileNode(node: Expression, scope: Scope): Code {
  switch (node.kind) {
    case 'literal':
      return { type: named(typeName(node.value)), run: () => node.value };
    case 'name':
      return typeLiteral(node, scope) ?? variable(node.name, scope);
    case 'member':
      return typeLiteral(node, scope) ?? compileAccess(node, scope);
    case 'call':
      return call(node, scope);
    case 'list':
      return compileList(node, scope);
    case 'map':
      return compileMap(node, scope);
    case 'choice':
      return choice(node, scope);
    case 'logic':
      return logic(node, scope);
  }
}

function call(node: ExpressionOf<'call'>, scope: Scope): Code {
  const { name, receiver, args } = node;
  const plainCall = (overloads: string, operands: Expression[]): Code => {
    const { formatting } = scope;
    scope.formatting ||= overloads === '.format';
    const codes = operands.map((operand) => compile(operand, scope));
    scope.formatting = formatting;
    const code = compileCall(node, overloads, codes);
    checkArguments(node, codes, code, scope);
    return code;
  };
  if (!receiver) return name === 'has' ? compileHas(args, scope) : plainCall(name, args);
  const qualified = `${globalName(receiver, scope)}.${name}`;
  const isGlobal = qualified === 'cel.bind' || isFunction(qualified);
  if (EXTENSIONS.test(isGlobal ? qualified : `.${name}`))
    scope.notes.extensions.add(isGlobal ? qualified : name);
  if (qualified === 'cel.bind') return bindVariable(args, scope);
  if (isGlobal) return plainCall(qualified, args);
  return getKey(MACROS, name)?.({ receiver, args, scope }) ?? plainCall(`.${name}`, [receiver, ...args]);
}

/** A dotted name that doesn't start with a variable, such as `sets` or `google.protobuf.Duration`. */
function globalName(node: Expression, scope: Scope): string | undefined {
  if (node.kind === 'name') return scope.slotOf(node.name) < 0 ? node.name : undefined;
  if (node.kind !== 'member' || typeof node.key !== 'string') return undefined;
  const parent = globalName(node.holder, scope);
  return parent && `${parent}.${node.key}`;
}

function typeLiteral(node: Expression, scope: Scope): Code | undefined {
  const name = TYPE_NAMES.get(globalName(node, scope) ?? '');
  return name === undefined ? undefined : { type: named('type'), run: () => new Boxed('type', name) };
}

function variable(name: string, scope: Scope): Code {
  const slot = scope.slotOf(name);
  const found = scope.variables[slot];
  if (!found) {
    const known = scope.variables.map((other) => other.name);
    return raise(`unknown name "${name}": start from ${known.join(' or ')}`);
  }
  const read = found.declared ? [name] : undefined;
  if (read) scope.notes.reads.push(read);
  return { type: found.type, read, run: ({ slots }) => slots[slot] ?? null };
}

function bindVariable([name, init, body]: Expression[], scope: Scope): Code {
  if (!init || !body) return raise('cel.bind takes a name, a value and an expression');
  const bound = compile(init, scope);
  const { type, run } = compile(body, scope.with(name, bound.type));
  return {
    type,
    run(frame) {
      frame.meter.charge(1);
      frame.slots[scope.variables.length] = bound.run(frame);
      return run(frame);
    },
  };
}

function choice(node: ExpressionOf<'choice'>, scope: Scope): Code {
  const { test, ifTrue, ifFalse } = node;
  const holds = condition(test, scope);
  const [yes, no] = [compile(ifTrue, scope), compile(ifFalse, scope)];
  const type = unify(yes.type, no.type);
  if (!type) {
    const types = `${describeType(yes.type)} and ${describeType(no.type)}`;
    return raise(`the two results after ${sourceOf(test)} must have one type, not ${types}`);
  }
  scope.expectOneType(node, [yes.type, no.type]);
  return {
    type,
    run(frame) {
      frame.meter.charge(0.25);
      return (holds(frame) ? yes : no).run(frame);
    },
  };
}

function logic({ operator, terms }: ExpressionOf<'logic'>, scope: Scope): Code {
  const tests = terms.map((term) => condition(term, scope));
  return {
    type: BOOL,
    run(frame) {
      frame.meter.charge((tests.length - 1) / 2);
      return decide(operator === '||', tests.length, (i) => tests[i]?.(frame) === true, frame.meter);
    },
  };
}
