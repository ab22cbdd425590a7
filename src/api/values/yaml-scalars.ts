/** What kubectl makes of a YAML scalar, and the API server then of the JSON that kubectl sends. */
import { fromInteger } from '../json.ts';
import { floatText } from './float-text.ts';

/** YAML's integers are bigints here, and its floats numbers. */
export type Scalar = null | boolean | bigint | number | string;

function spellings(words: string, value: Scalar): [string, Scalar][] {
  return words.split(' ').map((word) => [word, value]);
}

const WORDS = new Map([
  ...spellings('y Y yes Yes YES on On ON true True TRUE', true),
  ...spellings('n N no No NO off Off OFF false False FALSE', false),
  ...spellings(' ~ null Null NULL', null),
  ...spellings('.nan .NaN .NAN', NaN),
  ...spellings('.inf .Inf .INF +.inf +.Inf +.INF', Infinity),
  ...spellings('-.inf -.Inf -.INF', -Infinity),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
/** No number that a float can hold needs more. */
const MAX_NUMBER_LENGTH = 2000;

function parseInteger(text: string): bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])/, '$10b')) ?? [];
  if (digits === undefined) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  if (sign === '-') return size <= 2n ** 63n ? -size : undefined;
  return size < 2n ** (sign === '+' ? 63n : 64n) ? size : undefined;
}

/** An unquoted scalar, by the rules of Go's YAML 1.1 reader. Dates and `12:30` stay strings. */
export function resolvePlain(text: string): Scalar {
  const word = text.length <= 5 ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text) || text.length > MAX_NUMBER_LENGTH) return text;
  const bare = text.replace(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '');
  return parseInteger(bare) ?? (FLOAT.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) : text);
}

const TAGGED_TYPES = new Map([
  ['int', 'bigint'],
  ['float', 'number'],
  ['bool', 'boolean'],
  ['null', 'object'],
]);

/** A scalar with a tag such as `!!int`, or nothing if it is not of that type. Unknown tags make strings. */
export function resolveTagged(text: string, tag: string): Scalar | undefined {
  const [, name = ''] = /^(?:!!|!<tag:yaml\.org,2002:)(\w+)>?$/.exec(tag) ?? [];
  if (name === 'binary') {
    const base64 = text.replace(/[\r\n]/g, '');
    const valid = base64.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(base64);
    return valid ? Buffer.from(base64, 'base64').toString() : undefined;
  }
  if (!TAGGED_TYPES.has(name)) return text;
  const value = resolvePlain(text);
  if (name === 'float' && typeof value === 'bigint') return Number(value);
  return typeof value === TAGGED_TYPES.get(name) ? value : undefined;
}

/** A whole float travels as its shortest digits with no point, so the server stores it as an integer. */
export function storedNumber(value: number | bigint): number | bigint {
  if (typeof value === 'bigint') return fromInteger(value);
  return Number.isInteger(value) && Math.abs(value) < 1e21 ? fromInteger(BigInt(String(value))) : value;
}

/** kubectl turns a key into a string. It writes a float with the fewest digits that 32 bits need. */
export function keyText(key: Exclude<Scalar, null>): string {
  if (typeof key !== 'number') return String(key);
  const single = Math.fround(key);
  if (!Number.isFinite(single)) return Number.isNaN(single) ? '.nan' : `${single < 0 ? '-' : ''}.inf`;
  if (single === 0) return floatText(single);
  let digits = 1;
  while (Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  return floatText(Number(single.toPrecision(digits)));
}
