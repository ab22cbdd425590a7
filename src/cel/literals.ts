/** Lists and maps that are written out. */
import { raise } from './cost.ts';
import { optionalValue, type Compile, type Code, type Frame, type Scope } from './scope.ts';
import type { ExpressionOf, Item, Expression } from './syntax.ts';
import { DYN, listOf, mapOf, unify, type Type } from './types.ts';
import { keyOf, type Key, type Value } from './values.ts';

/** It gives nothing when it is to be left out. */
interface Element {
  type: Type;
  run: (frame: Frame) => Value | undefined;
}

function element({ value, optional }: Item, scope: Scope, compile: Compile): Element {
  return optional ? optionalValue(value, scope, compile) : compile(value, scope);
}

function commonType(node: Expression, elements: Element[], scope: Scope): Type {
  if (!scope.formatting)
    scope.expectOneType(
      node,
      elements.map(({ type }) => type),
    );
  return elements.reduce((common, { type }) => unify(common, type) ?? DYN, elements[0]?.type ?? DYN);
}

export function compileList(node: ExpressionOf<'list'>, scope: Scope, compile: Compile): Code {
  const elements = node.items.map((item) => element(item, scope, compile));
  return {
    type: listOf(commonType(node, elements, scope)),
    itemTypes: elements.map(({ type }) => type),
    run(frame) {
      frame.meter.charge(1 + elements.length / 4);
      return elements.map(({ run }) => run(frame)).filter((value) => value !== undefined);
    },
  };
}

export function compileMap(node: ExpressionOf<'map'>, scope: Scope, compile: Compile): Code {
  const pairs = node.entries.map(
    (entry) => [compile(entry.key, scope), element(entry, scope, compile)] as const,
  );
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
