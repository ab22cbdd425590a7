import { isUtf8 } from 'node:buffer';
import { quote } from '../../api/json-text.ts';
import { floatText } from '../../api/values/float-text.ts';
import { raise } from '../cost.ts';
import { forEachType, type Library } from '../overload.ts';
import { boxedText } from '../text.ts';
import { Boxed, int, typeName, uint, type Count, type Value } from '../values.ts';

export function unreadable(text: string, as: string): never {
  return raise(`${quote(text)} is not ${as}`);
}

function truncate(value: number): bigint {
  return Number.isFinite(value) ? BigInt(Math.trunc(value)) : raise('integer overflow');
}

function parseWhole(text: string, form: RegExp): bigint {
  return text.length <= 100 && form.test(text) ? BigInt(text) : unreadable(text, 'an integer');
}

function parseDouble(text: string): number {
  if (/^[-+]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(text)) return NaN;
  const bare = text.replace(/(?<=\d)_(?=\d)/g, '');
  const readable = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(bare) && Number.isFinite(Number(bare));
  return readable ? Number(bare) : unreadable(text, 'a number');
}

function parseBool(text: string): boolean {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  return /^(0|f|F|false|False|FALSE)$/.test(text) ? false : unreadable(text, 'a bool');
}

export const CONVERSIONS: Library = {
  ...forEachType(['int', 'uint', 'double', 'string', 'bool', 'bytes', 'duration', 'timestamp'], (type) => ({
    [`${type}(${type}): ${type}`]: (value: Value) => value,
  })),
  'dyn(dyn): dyn': (value: Value) => value,
  'type(dyn): type': (value: Value) => new Boxed('type', value instanceof Map ? 'map' : typeName(value)),
  'int(uint): int': ({ id }: Count) => int(id),
  'int(double): int': (value: number) =>
    value > -(2 ** 63) ? int(truncate(value)) : raise('integer overflow'),
  'int(string): int': (text: string) => int(parseWhole(text, /^[-+]?\d+$/)),
  'uint(int): uint': uint,
  'uint(double): uint': (value: number) => uint(value < 0 ? -1n : truncate(value)),
  'uint(string): uint': (text: string) => uint(parseWhole(text, /^\d+$/)),
  'double(int): double': (value: bigint) => Number(value),
  'double(uint): double': ({ id }: Count) => Number(id),
  'double(string): double': parseDouble,
  'bool(string): bool': parseBool,
  'bytes(string): bytes': (text: string) => Buffer.from(text),
  'string(int): string': (value: bigint) => String(value),
  'string(bool): string': (value: boolean) => String(value),
  'string(double): string': floatText,
  'string(bytes): string': (bytes: Uint8Array) =>
    isUtf8(bytes) ? Buffer.from(bytes).toString() : raise('the bytes are not UTF-8'),
  ...forEachType(['uint', 'duration', 'timestamp', 'ip', 'cidr'], (type) => ({
    [`string(${type}): string`]: boxedText,
  })),
};
