/** The methods whose arguments are evaluated late, or once for each item. */
import { raise } from './cost.ts';
import { sortByKeys } from './library/lists.ts';
import { condition, decide, optionalValue, type Code, type Frame, type Scope } from './scope.ts';
import { sourceOf, type Expression } from './syntax.ts';
import {
  BOOL,
  describeType,
  DYN,
  INT,
  listOf,
  mapOf,
  optionalOf,
  parameter,
  unify,
  type Type,
} from './types.ts';
import { NONE, Optional, typeName, type Key, type Value } from './values.ts';

interface Call {
  receiver: Expression;
  args: Expression[];
  scope: Scope;
}

/** Gives nothing for a call with the wrong number of arguments. */
type Macro = (call: Call) => Code | undefined;

interface Loop {
  scope: Scope;
  /** The type of the first variable. */
  type: Type;
  /** `enter` sets the variables for one step, and returns the first. */
  start(frame: Frame): { count: number; enter: (step: number) => Value };
}

/** One variable takes a list's items or a map's keys. Two take the index or key, and the value. */
function loop({ receiver, args, scope }: Call, variables: number): Loop {
  const range = scope.compile(receiver);
  const refuse = (type: string): never => raise(`${sourceOf(receiver)} must be a list or a map, not ${type}`);
  if (!['list', 'map', 'dyn'].includes(range.type.name)) refuse(describeType(range.type));
  const indexed = variables === 2 && range.type.name === 'list';
  const type = indexed ? INT : parameter(range.type);
  const outer = scope.with(args[0], type);
  const slot = scope.variables.length;
  return {
    type,
    scope: variables === 1 ? outer : outer.with(args[1], parameter(range.type, indexed ? 0 : 1)),
    start(frame) {
      const value = range.run(frame);
      if (!Array.isArray(value) && !(value instanceof Map)) return refuse(typeName(value));
      const items = value instanceof Map ? [...value.keys()] : value;
      frame.meter.charge(value instanceof Map ? 1 + value.size / 4 : 1);
      const enter = (step: number): Value => {
        frame.meter.charge(1);
        const item = items[step] ?? null;
        if (variables === 2)
          frame.slots[slot + 1] = value instanceof Map ? (value.get(item as Key) ?? null) : item;
        return (frame.slots[slot] = variables === 2 && Array.isArray(value) ? BigInt(step) : item);
      };
      return { count: items.length, enter };
    },
  };
}

function quantifier(combine: (count: number, term: (i: number) => boolean, frame: Frame) => boolean): Macro {
  return (call) => {
    const body = call.args.at(-1);
    if (!body || call.args.length < 2 || call.args.length > 3) return undefined;
    const steps = loop(call, call.args.length - 1);
    const holds = condition(body, steps.scope);
    return {
      type: BOOL,
      run(frame) {
        const { count, enter } = steps.start(frame);
        return combine(count, (step) => (enter(step), holds(frame)), frame);
      },
    };
  };
}

const existsOne = quantifier((count, term) => {
  let found = 0;
  for (let step = 0; step < count; step++) if (term(step)) found++;
  return found === 1;
});

/** Builds a result from each step's first variable and computed value. */
interface Collector {
  type(variable: Type, computed: Type): Type;
  build(pairs: [Value, Value][], frame: Frame): Value;
}

const TO_LIST: Collector = {
  type: (_, computed) => listOf(computed),
  build: (pairs) => pairs.map(([, computed]) => computed),
};
const KEPT: Collector = {
  type: (item, keep) =>
    unify(keep, BOOL) ? listOf(item) : raise(`a filter must give a bool, not ${describeType(keep)}`),
  build: (pairs) =>
    pairs.flatMap(([item, keep]) => {
      if (typeof keep !== 'boolean') raise(`a filter must give a bool, not ${typeName(keep)}`);
      return keep ? [item] : [];
    }),
};
const TO_MAP: Collector = { type: mapOf, build: (pairs) => new Map(pairs as [Key, Value][]) };
const SORTED: Collector = { type: listOf, build: (pairs, { meter }) => sortByKeys(pairs, meter) };
const MERGED: Collector = {
  type: (_, computed) => computed,
  build(pairs, { meter }) {
    const merged = new Map<Key, Value>();
    for (const [, entries] of pairs) {
      if (!(entries instanceof Map)) return raise(`an entry must be a map, not ${typeName(entries)}`);
      meter.charge(entries.size);
      for (const [key, value] of entries) merged.set(merged.has(key) ? raise('a key repeats') : key, value);
    }
    return merged;
  },
};

/** `range.name(variables…, [filter,] expression)`. */
function transform(variables: number, collector: Collector, filters = true): Macro {
  return (call) => {
    const [first, second, ...extra] = call.args.slice(variables);
    if (!first || extra.length > 0 || (second && !filters)) return undefined;
    const steps = loop(call, variables);
    const filter = second && condition(first, steps.scope);
    const body = steps.scope.compile(second ?? first);
    return {
      type: collector.type(steps.type, body.type),
      run(frame) {
        const { count, enter } = steps.start(frame);
        const pairs: [Value, Value][] = [];
        for (let step = 0; step < count; step++) {
          const variable = enter(step);
          if (!filter || filter(frame)) pairs.push([variable, body.run(frame)]);
        }
        return collector.build(pairs, frame);
      },
    };
  };
}

function fallback(staysOptional: boolean): Macro {
  return (call) => {
    const [argument, ...extra] = call.args;
    if (!argument || extra.length > 0) return undefined;
    const { type: inner, run: unwrap } = optionalValue(call.receiver, call.scope);
    const other = call.scope.compile(argument);
    const wanted = staysOptional ? optionalOf(inner) : inner;
    return {
      type: unify(wanted, other.type) ?? raise(`${sourceOf(argument)} must be ${describeType(wanted)}`),
      run(frame) {
        const value = unwrap(frame);
        if (value === undefined) return other.run(frame);
        return staysOptional ? new Optional(value) : value;
      },
    };
  };
}

function mapOptional(flat: boolean): Macro {
  return (call) => {
    const [name, expression, ...extra] = call.args;
    if (!expression || extra.length > 0) return undefined;
    const { type: inner, run: unwrap } = optionalValue(call.receiver, call.scope);
    const body = call.scope.with(name, inner).compile(expression);
    return {
      type: flat ? (unify(body.type, optionalOf(DYN)) ?? DYN) : optionalOf(body.type),
      run(frame) {
        const value = unwrap(frame);
        if (value === undefined) return NONE;
        frame.slots[call.scope.variables.length] = value;
        return flat ? body.run(frame) : new Optional(body.run(frame));
      },
    };
  };
}

export const MACROS: Record<string, Macro> = {
  all: quantifier((count, term, { meter }) => decide(false, count, term, meter)),
  exists: quantifier((count, term, { meter }) => decide(true, count, term, meter)),
  exists_one: existsOne,
  existsOne,
  filter: transform(1, KEPT, false),
  map: transform(1, TO_LIST),
  sortBy: transform(1, SORTED, false),
  transformList: transform(2, TO_LIST),
  transformMap: transform(2, TO_MAP),
  transformMapEntry: transform(2, MERGED),
  or: fallback(true),
  orValue: fallback(false),
  optMap: mapOptional(false),
  optFlatMap: mapOptional(true),
};
