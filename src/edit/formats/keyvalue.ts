/** `key = value` lines, as sysctl reads them. Quotes are part of a value, and so is a `#` after its start. */
import type { Editor } from '../editor.ts';
import { editorFor } from '../editor-for.ts';
import { atKey, atLine, atOffset } from '../refusal.ts';
import { contentEnd, lineEnd, skip, spaceBefore, SPACES } from '../splices.ts';
import type { Parsed, Source } from '../syntax.ts';
import { flatPath, flatSplices, flattened, topMap, separatorOf, trim, unquoted } from './assignments.ts';
import type { Assignment, Text } from './assignments.ts';
import { mapOf } from './members.ts';

const EXPECTED = 'expected KEY=VALUE or a comment';
/** In sysctl.d, `-key` alone keeps a key out of a pattern. */
const IGNORED = /[#;]|(?:-[^=\n]*)?\r?\n/y;
const KEY = /[^=\n]+=/y;

function assignmentsOf(text: string): Assignment[] {
  const found: Assignment[] = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = lineEnd(text, start);
    const keyStart = skip(SPACES, text, start);
    if (skip(IGNORED, text, keyStart) > keyStart) continue;
    const afterEquals = skip(KEY, text, keyStart);
    if (afterEquals === keyStart) throw atOffset(text, start, EXPECTED);
    const valueStart = skip(SPACES, text, afterEquals);
    const valueEnd = Math.max(valueStart, spaceBefore(text, contentEnd(text, end)));
    const keys = [text.slice(keyStart, spaceBefore(text, afterEquals - 1))];
    found.push({ keys, value: text.slice(valueStart, valueEnd), start, valueStart, valueEnd, end });
  }
  return found;
}

function parse(source: Source): Parsed {
  const assignments = assignmentsOf(source.text);
  const separator = separatorOf(source.text, assignments);
  const write = {
    value: (value: Text, key: string): string => unquoted(value, [key]),
    key(key: string): string {
      if (/^[^#;=\s\p{Cc}][^=\p{Cc}]*(?<!\s)$/u.test(key)) return key + separator;
      throw atKey([key], `a key can't be empty, hold "=" or a control character, or start with "#" or ";"`);
    },
  };
  return {
    value: mapOf(assignments),
    splicesTo: (value) => flatSplices(source, assignments, topMap(value, 'keyvalue'), write),
  };
}

function reread(text: string): unknown {
  const map = Object.create(null) as Record<string, string>;
  for (const [i, line] of text.split(/\r?\n/).map(trim).entries()) {
    const equals = line.indexOf('=');
    if (line === '' || '#;'.includes(line.charAt(0)) || (equals < 0 && line.startsWith('-'))) continue;
    if (equals < 1) throw atLine(i + 1, EXPECTED);
    map[trim(line.slice(0, equals))] = trim(line.slice(equals + 1));
  }
  return map;
}

export const editor: Editor = editorFor({
  parse,
  reread,
  conform: (value) => flattened(value, 'keyvalue'),
  conformPath: flatPath,
});
