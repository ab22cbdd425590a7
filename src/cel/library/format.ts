/** `'%s has %d'.format([a, b])`, as the version of CEL's strings library in Kubernetes writes it. */
import { compareUtf8 } from '../../api/go-json.ts';
import { floatText, scientific } from '../../api/values/float-text.ts';
import { raise, type Meter } from '../cost.ts';
import { boxedText } from '../text.ts';
import { describeType, type Type } from '../types.ts';
import { Boxed, numberOf, typeName, type Value } from '../values.ts';

const MAX_PRECISION = 20;
const CLAUSE = /%(?:\.(\d+))?(.?)/gs;

export function quoted(text: string): string {
  const escape = (char: string): string => `\\${'abfnrtv'['\x07\b\f\n\r\t\v'.indexOf(char)] ?? char}`;
  // eslint-disable-next-line no-control-regex
  return `"${text.replace(/[\x07-\r"\\]/g, escape)}"`;
}

/** A value inside a list or a map, written as CEL would read it. */
function literal(value: Value, meter: Meter): string {
  const text = plain(value, meter);
  if (typeof value === 'string') return quoted(text);
  if (value instanceof Uint8Array) return `b${quoted(text)}`;
  if (typeof value === 'number') return Number.isFinite(value) ? value.toFixed(6) : quoted(text);
  const isTime = value instanceof Boxed && (value.type === 'duration' || value.type === 'timestamp');
  return isTime ? `${value.type}(${quoted(text)})` : text;
}

function plain(value: Value, meter: Meter): string {
  meter.charge(1);
  if (typeof value === 'string' || value instanceof Uint8Array) meter.chargeText(value.length);
  if (typeof value === 'number') return floatText(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (value instanceof Boxed) return boxedText(value);
  if (Array.isArray(value)) return `[${value.map((item) => literal(item, meter)).join(', ')}]`;
  if (!(value instanceof Map)) return raise(`%s can't format ${typeName(value)}`);
  const entries = [...value].map(([key, item]) => `${literal(key, meter)}:${literal(item, meter)}`);
  return `{${entries.sort(compareUtf8).join(', ')}}`;
}

const RADIXES: Record<string, number> = { d: 10, b: 2, o: 8, x: 16 };

function clause(verb: string, precision: number, value: Value, meter: Meter): string {
  if (verb === 's') return plain(value, meter);
  if (verb === 'X') return clause('x', precision, value, meter).toUpperCase();
  const number = numberOf(value);
  if (typeof number === 'bigint' && RADIXES[verb]) return number.toString(RADIXES[verb]);
  if (verb === 'b' && typeof value === 'boolean') return value ? '1' : '0';
  if (verb === 'x' && (typeof value === 'string' || value instanceof Uint8Array)) {
    meter.chargeText(2 * value.length);
    return Buffer.from(value).toString('hex');
  }
  if (typeof value === 'number' && verb === 'e') return scientific(value, precision);
  if (typeof value === 'number' && verb === 'f') {
    meter.charge(200);
    const digits = { minimumFractionDigits: precision, maximumFractionDigits: precision };
    return value.toLocaleString('en-US', digits);
  }
  return raise(`%${verb} can't format ${typeName(value)}`);
}

const WHOLE = ['int', 'uint'];
/** Kubernetes lets a string through for a float, since it might be `NaN`. */
const FLOAT = ['double', 'string'];
const VERB_TYPES: Record<string, string[]> = {
  s: [...WHOLE, ...FLOAT, 'bool', 'bytes', 'list', 'map', 'type', 'duration', 'timestamp', 'null_type'],
  ...{ d: WHOLE, o: WHOLE, b: [...WHOLE, 'bool'], f: FLOAT, e: FLOAT },
  x: [...WHOLE, 'string', 'bytes'],
  X: [...WHOLE, 'string', 'bytes'],
};

/** Why Kubernetes would refuse a format whose text and list are written out. */
export function formatObjection(template: string, types: Type[]): string | undefined {
  const clauses = [...template.matchAll(CLAUSE)].filter(([whole]) => whole !== '%%');
  if (clauses.length !== types.length)
    return `the format takes ${clauses.length} values, not ${types.length}`;
  for (const [index, type] of types.entries()) {
    const verb = clauses[index]?.[2] ?? '';
    const takes = VERB_TYPES[verb]?.some((name) => [name, 'dyn'].includes(type.name));
    if (!takes) return `%${verb} can't format ${describeType(type)}`;
  }
  return undefined;
}

export function format(template: string, args: Value[], meter: Meter): string {
  let used = 0;
  return template.replace(CLAUSE, (whole, precision: string | undefined, verb: string) => {
    if (whole === '%%') return '%';
    const value = args[used++];
    if (value === undefined) return raise(`the format has no argument for ${whole}`);
    if (Number(precision) > MAX_PRECISION) raise(`the precision in ${whole} is more than ${MAX_PRECISION}`);
    return clause(verb, Number(precision ?? 6), value, meter);
  });
}
