/** CEL's syntax tree. */
import { clip } from '../api/limits.ts';
import type { Value } from './values.ts';

/** A list's item or a map's entry. One marked `?` is left out when its value is an empty optional. */
export interface Item {
  value: Expression;
  optional: boolean;
}

export interface Entry extends Item {
  key: Expression;
}

export type Form =
  | { kind: 'literal'; value: Value }
  | { kind: 'name'; name: string }
  /** `holder.key` where the key is a string, and otherwise `holder[key]`. */
  | { kind: 'member'; holder: Expression; key: string | Expression; optional: boolean }
  /** A function, a method, or an operator under its symbol. */
  | { kind: 'call'; name: string; receiver?: Expression; args: Expression[] }
  | { kind: 'list'; items: Item[] }
  | { kind: 'map'; entries: Entry[] }
  | { kind: 'choice'; test: Expression; ifTrue: Expression; ifFalse: Expression }
  | { kind: 'logic'; operator: '||' | '&&'; terms: Expression[] };

export type Expression = Form & { source: string };
export type ExpressionOf<Kind extends Form['kind']> = Extract<Expression, { kind: Kind }>;

/** An expression's text, for a message. */
export function sourceOf({ source }: Expression): string {
  return clip(source.slice(0, 200).replace(/\s+/g, ' '), 100);
}

/** The value of a string literal. */
export function constantText(node: Expression | undefined): string | undefined {
  return node?.kind === 'literal' && typeof node.value === 'string' ? node.value : undefined;
}
