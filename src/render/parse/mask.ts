/**
 * Lets a template be parsed before it is filled. Each expression gives way to a long number, which every format takes
 * as a value, in a key, in a string and in a comment.
 */
import { isJsonObject, type Json } from '../../api/json.ts';
import { MARKER, parseTemplate } from '../templates/syntax.ts';

export interface Mask {
  text: string;
  /** Puts the expressions back. */
  restore(text: string): string;
  restoreIn(value: Json): Json;
}

/** Together they stay within the integers that a float holds exactly. */
const [FIRST_PREFIX, INDEX_DIGITS] = [987_000_000, 6];

function unusedPrefix(text: string): string {
  const used = new Set([...text.matchAll(/(?=(987\d{6}))/g)].map(([, digits]) => Number(digits)));
  let prefix = FIRST_PREFIX;
  while (used.has(prefix)) prefix++;
  return String(prefix);
}

/** Nothing, if the text has no expression, or one that isn't closed. */
export function maskTemplates(template: string): Mask | undefined {
  const parts = template.includes(MARKER) ? parseTemplate(template) : undefined;
  if (!parts?.ok) return undefined;
  const prefix = unusedPrefix(template);
  const expressions: string[] = [];
  const pieces = parts.value.map((part) => {
    if ('text' in part) return part.text;
    return (
      prefix + String(expressions.push(`${MARKER} ${part.expression} }}`) - 1).padStart(INDEX_DIGITS, '0')
    );
  });
  const pattern = new RegExp(`${prefix}(\\d{${INDEX_DIGITS}})`, 'g');
  const restore = (text: string): string => text.replace(pattern, (all, i) => expressions[Number(i)] ?? all);
  function restoreIn(value: Json): Json {
    if (Array.isArray(value)) return value.map(restoreIn);
    if (isJsonObject(value))
      return Object.fromEntries(
        Object.entries(value).map(([key, member]) => [restore(key), restoreIn(member)]),
      );
    return String(value).includes(prefix) ? restore(String(value)) : value;
  }
  return { text: pieces.join(''), restore, restoreIn };
}
