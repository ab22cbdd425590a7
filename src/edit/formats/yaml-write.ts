/** Writes the new parts of a YAML file, so that they mean the same in versions 1.1 and 1.2. */
import { resolvePlain } from '../../api/values/yaml-scalars.ts';
import { escapeCharacters } from '../../api/wording.ts';
import { isScalar, Literal, type Scalar, type Value } from '../value.ts';
import type { Entry } from './members.ts';

const PLAIN = /^(?:(?:--)?[a-zA-Z/_][ -~]*|\d+[a-zA-Z%]+)$/;
const MISREAD = /: | #|[: ]$|^e[-+]?\d+$/i;
const FLOW_INDICATOR = /[,[\]{}:?]/;
/** Lines of printable ASCII, as in a certificate. */
const LINES = /^[!-~][ -~\n]*[!-~]\n?$/;
/** Legal in JSON's strings, but a line break or an error in YAML 1.1. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

function scalarText(value: Scalar, isInFlow: boolean): string {
  if (value instanceof Literal) {
    const isUnsafe =
      isInFlow && (value.text === '' || (value.text === value.json && /[,[\]{}?]/.test(value.text)));
    return isUnsafe ? scalarText(value.json, true) : value.text;
  }
  if (typeof value === 'number' && Math.abs(value) >= 2 ** 53)
    return scalarText(new Literal(value.toExponential().replace(/^(-?\d)e/, '$1.0e'), value), false);
  // YAML 1.1 reads 1e-7 as a string: a float needs a dot.
  if (typeof value !== 'string') return String(value).replace(/^(-?\d)e/, '$1.0e');
  const isPlain = PLAIN.test(value) && !MISREAD.test(value) && resolvePlain(value) === value;
  if (isPlain && !(isInFlow && FLOW_INDICATOR.test(value))) return value;
  return escapeCharacters(JSON.stringify(value), UNPRINTABLE);
}

function entriesOf(value: Value): Entry[] {
  if (isScalar(value)) return [];
  return Object.entries(value).map(([key, member]) => ({
    keys: Array.isArray(value) ? [] : [key],
    value: member,
  }));
}

/** On one line, between brackets. */
export function flowText({ keys, value }: Entry): string {
  const key = keys.map((name) => `${scalarText(name, true)}: `).join('');
  if (isScalar(value)) return key + scalarText(value, true);
  const members = entriesOf(value).map(flowText).join(', ');
  return key + (Array.isArray(value) ? `[${members}]` : `{${members}}`);
}

export interface Layout {
  eol: string;
  /** How far a map is indented beneath its key, and a list. */
  steps: { map: string; list: string };
  /** Whether a block scalar may be written: it would swallow a comment that follows at its own depth. */
  hasRoom: boolean;
}

/** What follows the `:` or `-`: the rest of its line, and whole lines beneath. */
export function blockParts({ keys, value }: Entry, indent: string, layout: Layout): [string, string] {
  const { eol, steps, hasRoom } = layout;
  const inner = indent + (keys.length === 0 ? '  ' : Array.isArray(value) ? steps.list : steps.map);
  if (typeof value === 'string' && hasRoom && value.includes('\n') && LINES.test(value)) {
    const lines = value.trimEnd().split('\n');
    return [value.endsWith('\n') ? '|' : '|-', lines.map((line) => (line && inner + line) + eol).join('')];
  }
  if (isScalar(value)) return [scalarText(value, false), ''];
  const lines = blockLines(entriesOf(value), inner, layout);
  if (lines === '') return [flowText({ keys: [], value }), ''];
  if (keys.length > 0) return ['', lines];
  const firstEnd = lines.indexOf(eol);
  return [lines.slice(inner.length, firstEnd), lines.slice(firstEnd + eol.length)];
}

export function blockLines(entries: readonly Entry[], indent: string, layout: Layout): string {
  const lines = entries.map((entry) => {
    const [head, body] = blockParts(entry, indent, layout);
    const [key] = entry.keys;
    return `${indent}${key === undefined ? '-' : `${scalarText(key, false)}:`}${head && ` ${head}`}${layout.eol}${body}`;
  });
  return lines.join('');
}

/** A whole document. */
export function documentText(value: Value, layout: Layout): string {
  return blockLines(entriesOf(value), '', layout) || flowText({ keys: [], value }) + layout.eol;
}
