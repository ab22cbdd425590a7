/**
 * YAML that means the same to a reader of version 1.1, such as the kubelet, and to one of 1.2. The `yaml` library
 * would need every choice of style made for it all the same, and is too slow for a file that differs on each node.
 */
import { isJsonObject, type Json } from '../../api/json.ts';
import { ok } from '../../api/result.ts';
import { escapeCharacters } from '../../api/wording.ts';
import { sortedEntries, type Written } from './written.ts';

/** No number, date, merge key or indicator starts like this, in any version. */
const PLAIN = /^(?:--)?[a-zA-Z/][ -~]*$/;
const MISREAD = /^(?:y|n|yes|no|on|off|true|false|null|e[-+]?\d+)$|: | #|[: ]$/i;
/** Lines of printable ASCII, as in a certificate. */
const BLOCK = /^[!-~][ -~\n]*[!-~]\n?$/;
/** Legal in JSON's strings, but a line break or an error in YAML 1.1. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** A reader looks no further than 1024 characters for the colon after a key. */
const MAX_IMPLICIT_KEY = 1000;

function oneLine(text: string): string {
  return PLAIN.test(text) && !MISREAD.test(text) ? text : escapeCharacters(JSON.stringify(text), UNPRINTABLE);
}

function stringOf(text: string, indent: string): string {
  if (indent === '' || !text.includes('\n') || !BLOCK.test(text)) return oneLine(text);
  const lines = text.trimEnd().replace(/^(?=.)/gm, indent);
  return `${text.endsWith('\n') ? '|' : '|-'}\n${lines}`;
}

function memberOf(key: string, value: Json, indent: string): string {
  const [name, inner] = [oneLine(key), `${indent}  `];
  const head = name.length > MAX_IMPLICIT_KEY ? `? ${name}\n${indent}:` : `${name}:`;
  const below = typeof value === 'object' && value !== null && Object.keys(value).length > 0;
  return head + (below ? `\n${inner}` : ' ') + nodeOf(value, inner);
}

/** The first line goes on from where the caller is. Each further one starts with `indent`. */
function nodeOf(value: Json, indent: string): string {
  if (typeof value === 'string') return stringOf(value, indent);
  if (Array.isArray(value))
    return value.map((item) => `- ${nodeOf(item, `${indent}  `)}`).join(`\n${indent}`) || '[]';
  if (isJsonObject(value)) {
    const members = sortedEntries(value).map(([key, member]) => memberOf(key, member, indent));
    return members.join(`\n${indent}`) || '{}';
  }
  // YAML 1.1 reads 1e+21 as a string: a float needs a dot.
  return String(value).replace(/^(-?\d)e/, '$1.0e');
}

export function writeYaml(data: Json): Written {
  return ok(`${nodeOf(data, '')}\n`);
}
