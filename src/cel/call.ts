/** Chooses among a function's overloads: by type when compiling, and by value where a type was `dyn`. */
import { groupBy } from '../api/maps.ts';
import { didYouMean } from '../api/suggest.ts';
import { compileRegex } from '../api/values/regex.ts';
import { MAX_COST, Meter, raise } from './cost.ts';
import { CONVERSIONS } from './library/conversions.ts';
import { formatObjection } from './library/format.ts';
import { LISTS } from './library/lists.ts';
import { NAMED_FORMATS } from './library/named-formats.ts';
import { NETWORK } from './library/network.ts';
import { OPERATORS } from './library/operators.ts';
import { QUANTITIES } from './library/quantities.ts';
import { STRINGS } from './library/strings.ts';
import { TIMES } from './library/times.ts';
import { VERSIONS } from './library/versions.ts';
import { costing, overloadOf, type Overload } from './overload.ts';
import { requireConvertible, type Code, type Scope } from './scope.ts';
import { constantText, sourceOf, type Expression, type ExpressionOf } from './syntax.ts';
import { bind, describeType, DYN, parameter, substitute, unify, type Type } from './types.ts';
import { typeName, type Value } from './values.ts';

const LIBRARIES = [
  ...[OPERATORS, CONVERSIONS, STRINGS, LISTS, costing(4, TIMES)],
  costing(25, { ...QUANTITIES, ...NETWORK, ...NAMED_FORMATS, ...VERSIONS }),
];

const signatures = groupBy(
  LIBRARIES.flatMap((library) => Object.entries(library)),
  ([signature]) => signature.slice(0, signature.indexOf('(')),
);

const parsed = new Map<string, Overload[]>();

export function isFunction(name: string): boolean {
  return signatures.has(name);
}

function overloadsOf(name: string): Overload[] {
  const entries = signatures.get(name);
  if (!entries) {
    const bare = (other: string): string => other.replace(/^\./, '');
    const known = [...signatures.keys()].map(bare).filter((other) => other !== bare(name));
    return raise(`unknown function "${bare(name)}"${didYouMean(bare(name), known)}`);
  }
  const overloads = parsed.get(name) ?? entries.map((entry) => overloadOf(...entry));
  parsed.set(name, overloads);
  return overloads;
}

/** The overload's result, if it takes arguments of these types. */
function resultFor({ parameters, result }: Overload, args: Code[]): Type | undefined {
  const bound = new Map<string, Type>();
  const fit =
    parameters.length === args.length && parameters.every((p, i) => bind(p, args[i]?.type ?? DYN, bound));
  return fit ? substitute(result, bound) : undefined;
}

function accepts({ name, of: [item] }: Type, value: Value): boolean {
  if (name === 'dyn' || name.length === 1) return true;
  if (name !== typeName(value)) return false;
  if (!Array.isArray(value) || !item || item.name === 'dyn' || item.name.length === 1) return true;
  return value.every((inner) => accepts(item, inner));
}

/** These take the same time whatever the length of their text, or charge for it themselves. */
const UNSCANNED = new Set(['==', '!=', 'in', '.startsWith', '.endsWith']);

export function compileCall(node: Expression, name: string, args: Code[]): Code {
  const refuse = (types: string[]): never =>
    raise(`"${name.replace(/^\./, '')}" does not take (${types.join(', ')}), in ${sourceOf(node)}`);
  const candidates = overloadsOf(name).flatMap((overload) => {
    const result = resultFor(overload, args);
    return result ? { ...overload, result } : [];
  });
  const [first, ...others] = candidates.map(({ result }) => result);
  if (!first) return refuse(args.map(({ type }) => describeType(type)));

  const scans = !UNSCANNED.has(name);
  return {
    type: others.reduce((a, b) => unify(a, b) ?? DYN, first),
    run(frame) {
      const { meter } = frame;
      meter.charge(1);
      const values = args.map(({ run }) => run(frame));
      for (const value of values) {
        requireConvertible(value, frame);
        if (scans && (typeof value === 'string' || value instanceof Uint8Array))
          meter.chargeText(value.length);
      }
      const chosen = candidates.find(({ parameters }) =>
        parameters.every((p, i) => accepts(p, values[i] ?? null)),
      );
      return chosen ? chosen.run(...values, meter) : refuse(values.map(typeName));
    },
  };
}

/** What Kubernetes checks of a call beyond its overloads. `operands` has a method's receiver first. */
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
