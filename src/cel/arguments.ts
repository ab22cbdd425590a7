/** What Kubernetes checks of a call's arguments, beyond its overloads, when a rule is written. */
import { compileRegex } from '../api/values/regex.ts';
import { MAX_COST, Meter, raise } from './cost.ts';
import { formatObjection } from './library/format.ts';
import type { Code, Scope } from './scope.ts';
import { constantText, type ExpressionOf } from './syntax.ts';
import { parameter } from './types.ts';

/** `operands` has a method's receiver first. `call` is the compiled call itself. */
export function checkArguments(node: ExpressionOf<'call'>, operands: Code[], call: Code, scope: Scope): void {
  const { name, receiver, args } = node;
  const [first, second] = operands;
  if (/^(matches|find|findAll)$/.test(name)) {
    const pattern = constantText(args[receiver ? 0 : 1]);
    const regex = pattern === undefined ? undefined : compileRegex(pattern);
    if (regex && !regex.ok) raise(regex.error);
  } else if (/^(bool|int|uint|double|duration|timestamp)$/.test(name)) {
    // A constant that can't be converted would fail every time.
    if (args[0]?.kind === 'literal') call.run({ slots: [], meter: new Meter(MAX_COST) });
  } else if (name === 'format') {
    const template = constantText(receiver);
    const objection =
      template !== undefined && second?.itemTypes && formatObjection(template, second.itemTypes);
    if (objection) scope.notes.objections.push(objection);
  } else if (first && second && /^(==|!=|in)$/.test(name)) {
    scope.expectOneType(node, [first.type, name === 'in' ? parameter(second.type) : second.type]);
  }
}
