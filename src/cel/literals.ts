/** Lists and maps that are written out. */
import { raise } from './cost.ts';
import { optionalValue, type Code, type MaybeCode, type Scope } from './scope.ts';
import type { ExpressionOf, Item, Expression } from './syntax.ts';
import { DYN, listOf, mapOf, unify, type Type } from './types.ts';
import { keyOf, type Key, type Value } from './values.ts';

/** It gives nothing when it is to be left out. */
function element({ value, optional }: Item, scope: Scope): MaybeCode {
  return optional ? optionalValue(value, scope) : scope.compile(value);
}

function commonType(node: Expression, elements: MaybeCode[], scope: Scope): Type {
  const types = elements.map(({ type }) => type);
  if (!scope.formatting) scope.expectOneType(node, types);
  return types.reduce((common, type) => unify(common, type) ?? DYN, types[0] ?? DYN);
}

export function compileList(node: ExpressionOf<'list'>, scope: Scope): Code {
  const elements = node.items.map((item) => element(item, scope));
  return {
    type: listOf(commonType(node, elements, scope)),
    itemTypes: elements.map(({ type }) => type),
    run(frame) {
      frame.meter.charge(1 + elements.length / 4);
      return elements.map(({ run }) => run(frame)).filter((value) => value !== undefined);
    },
  };
}

export function compileMap(node: ExpressionOf<'map'>, scope: Scope): Code {
  const pairs = node.entries.map((entry) => [scope.compile(entry.key), element(entry, scope)] as const);
  const [keys, values] = [pairs.map(([key]) => key), pairs.map(([, value]) => value)];
  return {
    type: mapOf(commonType(node, keys, scope), commonType(node, values, scope)),
    run(frame) {
      frame.meter.charge(2 + pairs.length);
      const map = new Map<Key, Value>();
      for (const [keyCode, valueCode] of pairs) {
        const key = keyOf(keyCode.run(frame)) ?? raise('a key must be a string, int or bool');
        const value = valueCode.run(frame);
        if (value === undefined) map.delete(key);
        else map.set(key, value);
      }
      return map;
    },
  };
}
