/**
 * Environment files. What is written means the same to `sh` and to systemd's `EnvironmentFile=`. What is read may
 * suit only one of them: `export` and a comment after a value are for `sh`, and spaces without quotes for systemd.
 */
import type { Editor } from '../editor.ts';
import { editorFor } from '../editor-for.ts';
import { atKey, atOffset } from '../refusal.ts';
import { lineEnd, skip } from '../splices.ts';
import type { Parsed, Source } from '../syntax.ts';
import { Literal } from '../value.ts';
import { flatPath, flatSplices, flattened, topMap, type Assignment, type Text } from './assignments.ts';
import { mapOf } from './members.ts';

const EXPECTED = 'expected NAME=VALUE or a comment. For a file with shell commands, merge a marked block';
const IGNORED = /[ \t]*(?:[#;]|(?:export(?:[ \t]+\w+)+[ \t]*)?\r?\n)/y;
const NAME = /[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=(?:[ \t]+(?=[^ \t#\r\n]))?/y;
/** A command's output or a variable's value, which may hold quotes and spaces of its own. */
const SUBSTITUTION = /`[^`\n]*`|\$\((?:[^()\n]|\([^()\n]*\))*\)|\$\{[^{}\n]*\}/.source;
const PART = new RegExp(
  String.raw`[\w./:=,+@%-]+|'[^']*'|"(?:\\[^]|[^"\\])*"|\\\r?\n|\\.|${SUBSTITUTION}|[ \t]+(?=[^ \t#\r\n])|[^ \t'"\\\r\n]`,
  'y',
);
const REST_OF_LINE = /(?:[ \t]+(?:#[^\n]*)?)?\r?\n/y;
const NEXT_ASSIGNMENT = /[A-Z_][A-Z\d_]*=/y;
const PLAIN = /^[\w./:=,+@%-]*$/;

function unquote(part: string): string {
  if (part.startsWith("'")) return part.slice(1, -1);
  if (part.startsWith('"')) return part.slice(1, -1).replace(/\\(?:\r?\n|(["\\$`]))/g, '$1');
  return part.startsWith('\\') ? part.slice(1).replace(/\r?\n/, '') : part;
}

function isExpanded(part: string): boolean {
  return !/^['\\]/.test(part) && /[$`]/.test(part.replace(/\\[^]/g, ''));
}

function readValue(text: string, start: number): { value: Text; end: number } {
  let [value, end, isShell] = ['', start, false];
  for (let next; (next = skip(PART, text, end)) > end; end = next) {
    const part = text.slice(end, next);
    if (/^[ \t;]/.test(part) && skip(NEXT_ASSIGNMENT, text, next) > next)
      throw atOffset(text, next, 'it may set two names: give each a line, or put the value in quotes');
    value += unquote(part);
    isShell ||= isExpanded(part);
  }
  const source = text.slice(start, end);
  return {
    value: PLAIN.test(source) ? source : new Literal(source, value, isShell ? 'shell' : undefined),
    end,
  };
}

function assignmentsOf(text: string): Assignment[] {
  const found: Assignment[] = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = lineEnd(text, start);
    if (skip(IGNORED, text, start) > start) continue;
    NAME.lastIndex = start;
    const name = NAME.exec(text)?.[1];
    if (name === undefined) throw atOffset(text, start, EXPECTED);
    const valueStart = NAME.lastIndex;
    const { value, end: valueEnd } = readValue(text, valueStart);
    end = skip(REST_OF_LINE, text, valueEnd);
    if (end === valueEnd) throw atOffset(text, valueEnd, 'a quote is not closed, or the line is not ended');
    found.push({ keys: [name], value, start, valueStart, valueEnd, end });
  }
  return found;
}

/** A new value keeps the quotes of the old one, where it can. */
function quoted(value: Text, key: string, old?: Assignment): string {
  if (value instanceof Literal) return value.text;
  if (/[^\P{Cc}\t\n]/u.test(value)) throw atKey([key], "a value can't hold a control character");
  const quote = old?.value instanceof Literal ? /^["']/.exec(old.value.text)?.[0] : undefined;
  if (quote === "'" && !value.includes("'")) return `'${value}'`;
  return !quote && PLAIN.test(value) ? value : `"${value.replace(/["\\$`]/g, '\\$&')}"`;
}

function parse(source: Source): Parsed {
  const assignments = assignmentsOf(source.text);
  const isExported = ({ start, valueStart }: Assignment): boolean =>
    /^\s*export\s+\w/.test(source.text.slice(start, valueStart));
  const prefix = assignments.length > 0 && assignments.every(isExported) ? 'export ' : '';
  function key(name: string): string {
    if (/^[A-Za-z_]\w*$/.test(name)) return `${prefix}${name}=`;
    throw atKey([name], "a variable's name has only letters, digits and _, and starts with no digit");
  }
  return {
    value: mapOf(assignments),
    splicesTo: (value) => flatSplices(source, assignments, topMap(value, 'env'), { key, value: quoted }),
  };
}

/** Goes character by character, as a shell does. Gives the value that starts at `at`, and where it ends. */
function rereadValue(text: string, at: number): [string, number] {
  const substitution = new RegExp(SUBSTITUTION, 'y');
  let [value, spaces, quote] = ['', '', ''];
  for (const start = at; at < text.length; at++) {
    let next = text.charAt(at);
    if (!quote && (next === '\n' || next === '\r' || (next === '#' && spaces))) break;
    if (!quote && (next === ' ' || next === '\t')) {
      spaces += next;
      continue;
    }
    if (at - spaces.length > start) value += spaces;
    spaces = '';
    if (next === quote || (!quote && (next === '"' || next === "'"))) [quote, next] = [quote ? '' : next, ''];
    else if (next === '\\' && quote !== "'") {
      const escaped = text.charAt(text.startsWith('\r\n', ++at) ? ++at : at);
      next = escaped === '\n' ? '' : !quote || '"\\$`'.includes(escaped) ? escaped : next + escaped;
    } else if (!quote && (next === '$' || next === '`')) {
      next = text.slice(at, Math.max(at + 1, skip(substitution, text, at)));
      at += next.length - 1;
    }
    value += next;
  }
  if (quote) throw atOffset(text, at, 'a quote is not closed');
  return [value, at];
}

function reread(text: string): unknown {
  const map = Object.create(null) as Record<string, string>;
  for (let at = 0; at < text.length; at = lineEnd(text, at)) {
    const line = text.slice(at, lineEnd(text, at));
    const equals = line.indexOf('=');
    if (/^\s*([#;]|$)/.test(line) || (equals < 0 && /^\s*export\s/.test(line))) continue;
    if (equals < 0) throw atOffset(text, at, EXPECTED);
    const name = line
      .slice(0, equals)
      .trim()
      .replace(/^export\s+/, '');
    [map[name], at] = rereadValue(text, at + equals + 1);
  }
  return map;
}

export const editor: Editor = editorFor({
  parse,
  reread,
  conform: (value) => flattened(value, 'env'),
  conformPath: flatPath,
});
