import { parse } from 'lossless-json';
import { goJson } from './go-json.ts';
import { fromInteger, type Json } from './json.ts';
import { clip } from './limits.ts';

/** Only a number of 16 digits or more can be inexact, and needs the slower parser. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d{16}/;

function parseNumber(text: string): number | bigint {
  return /^-?\d{16,19}$/.test(text) ? fromInteger(BigInt(text)) : Number(text);
}

/** Parses JSON and keeps int64 exact. Of a repeated key, the last value counts. */
export function parseJson(text: string): unknown {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text);
  return parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
}

/** Writes compact JSON with int64 exact. */
export const stringifyJson: (value: unknown) => string = goJson;

/** A value, short enough for a message. */
export function quote(value: Json): string {
  return clip(stringifyJson(value), 80).replace(/\\u00(3c|3e|26)/g, (_, hex: string) =>
    String.fromCharCode(parseInt(hex, 16)),
  );
}
