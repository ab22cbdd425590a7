import type { Json } from '../../api/json.ts';
import { ok } from '../../api/result.ts';
import { sortedEntries, type Written } from './written.ts';

/** As `JSON.stringify` with two spaces, which can't write int64, and puts keys such as "9" first. */
function indented(value: Json, indent: string): string {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const inner = `${indent}  `;
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const members = Array.isArray(value)
    ? value.map((item) => indented(item, inner))
    : sortedEntries(value).map(([key, member]) => `${JSON.stringify(key)}: ${indented(member, inner)}`);
  if (members.length === 0) return `${open}${close}`;
  return `${open}\n${inner}${members.join(`,\n${inner}`)}\n${indent}${close}`;
}

export function writeJson(data: Json): Written {
  return ok(`${indented(data, '')}\n`);
}
