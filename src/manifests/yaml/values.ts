/**
 * Builds values from YAML's events as kubectl does: its scalars, keys, aliases and merges. No message quotes a value,
 * since it may be a Secret's, and a password that starts with `*`, `!` or `{` reads as YAML's syntax.
 */
import { EVENT_ID, getScalarValue, SCALAR_STYLE, type Event, type ScalarEvent } from 'js-yaml';
import { isJsonObject, setKey, type Json, type JsonObject } from '../../api/json.ts';
import { quote } from '../../api/json-text.ts';
import {
  keyText,
  resolvePlain,
  resolveTagged,
  storedNumber,
  type Scalar,
} from '../../api/values/yaml-scalars.ts';
import type { Spelling } from '../manifest.ts';
import { MAX_DOCUMENT_DEPTH, TOO_DEEP, type ParsedYaml } from './events.ts';
import { lineFinder, SyntaxFault, type Remark } from './syntax-error.ts';

/** How many values the aliases of one file may stand for. 100 characters of text count as one more. */
const MAX_ALIASED_VALUES = 1_000_000;

/** The line of each key or item, for the maps and lists that are written out rather than aliased. */
export type Lines = Map<Json, Map<string | number, number>>;

export interface BuildOptions {
  firstLine: number;
  /** Shared by the documents of a file. */
  budget: { aliasedValues: number };
  warn: (warning: Remark) => void;
  /** Lines are recorded for the maps and lists less deep than this. */
  linesToDepth: number;
}

export class ValueBuilder {
  readonly lines: Lines = new Map();
  readonly spellings: Spelling[] = [];
  /** Leads to the node that is being read. */
  private readonly path: (string | number)[] = [];
  private readonly anchors = new Map<string, Json>();
  private readonly lineAt: (offset: number) => number;
  private readonly source: string;
  private readonly events: Event[];
  private next = 1;
  /** Of the last node that has any text. */
  private offset = 0;

  constructor(
    { source, events }: ParsedYaml,
    private readonly options: BuildOptions,
  ) {
    [this.source, this.events] = [source, events];
    this.lineAt = lineFinder(source, options.firstLine);
  }

  /** The first document. kubectl reads no further, unless a `---` line has split the text. */
  build(): { value: Json; line: number } {
    if (this.atEnd()) return { value: null, line: this.options.firstLine };
    const line = this.line();
    const value = this.node(0);
    this.next += 2;
    if (!this.atEnd()) this.warn('kubectl ignores the document that starts here: put a "---" line before it');
    return { value, line };
  }

  /** Moves `offset` to the next node, if the list or map has one. */
  private atEnd(): boolean {
    const event = this.events[this.next];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) return true;
    const start = event.type === EVENT_ID.SCALAR ? event.valueStart : 'start' in event && event.start;
    this.offset = Math.max(this.offset, start || event.anchorStart);
    return false;
  }

  private line(): number {
    return this.lineAt(this.offset);
  }

  private refuse(message: string): never {
    throw new SyntaxFault(this.line(), message);
  }

  /** Warnings quote keys, and a key within one of a Secret's values is a piece of that value. It may be in a List. */
  private warn(message: string): void {
    const start = this.path.findIndex((step) => typeof step === 'string' && step !== 'items');
    const [field, key] = this.path.slice(start);
    const inValue = (field === 'data' || field === 'stringData') && key !== undefined;
    if (!inValue) this.options.warn({ line: this.line(), message });
  }

  private node(depth: number): Json {
    const event = this.atEnd() ? undefined : this.events[this.next++];
    if (!event || !('anchorStart' in event)) throw new Error('YAML events end inside a node');
    const anchor = event.anchorStart < 0 ? undefined : this.source.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) {
      const aliased = this.anchors.get(anchor ?? '');
      if (aliased !== undefined) return this.copy(aliased, depth);
      return this.refuse('this alias names no anchor that ends before it: quote it if it is text');
    }
    let value: Json;
    if (event.type === EVENT_ID.SCALAR) this.noteSpelling(event, (value = this.stored(this.scalar(event))));
    else {
      if (depth >= MAX_DOCUMENT_DEPTH) this.refuse(TOO_DEEP);
      if (anchor !== undefined) this.anchors.delete(anchor);
      value = event.type === EVENT_ID.SEQUENCE ? this.list(depth) : this.map(depth);
      this.next++;
    }
    if (anchor !== undefined) this.anchors.set(anchor, value);
    return value;
  }

  private scalar(event: ScalarEvent): Scalar {
    const text = getScalarValue(this.source, event);
    if (event.style >= SCALAR_STYLE.LITERAL_BLOCK && /^\n*\t/.test(text)) this.requireIndentDigit(event);
    if (event.tagStart < 0) return event.style === SCALAR_STYLE.PLAIN ? resolvePlain(text) : text;
    const tag = this.source.slice(event.tagStart, event.tagEnd);
    const value = resolveTagged(text, tag);
    return value === undefined ? this.refuse(`this value is not a ${tag}`) : value;
  }

  private noteSpelling(event: ScalarEvent, value: Json): void {
    if (typeof value === 'string' || typeof value === 'object') return;
    const text = getScalarValue(this.source, event);
    if (text !== String(value)) this.spellings.push({ path: [...this.path], text, value });
  }

  private child(step: string | number, depth: number): Json {
    this.path.push(step);
    const value = this.node(depth + 1);
    this.path.pop();
    return value;
  }

  private requireIndentDigit({ valueStart }: ScalarEvent): void {
    const header = this.source.slice(this.source.lastIndexOf('\n', valueStart - 2) + 1, valueStart);
    if (/[|>][-+]?\d/.test(header)) return;
    this.refuse(
      'kubectl refuses a block that starts with a tab, unless it states its indentation, as in "|2"',
    );
  }

  private stored(scalar: Scalar): Json {
    if (typeof scalar === 'number' && !Number.isFinite(scalar)) {
      this.refuse('JSON has no infinity or NaN: quote the value if it is text');
    }
    return typeof scalar === 'number' || typeof scalar === 'bigint' ? storedNumber(scalar) : scalar;
  }

  /** An alias gives a copy, so that changing one place never changes another. */
  private copy(value: Json, depth: number): Json {
    const { budget } = this.options;
    budget.aliasedValues += typeof value === 'string' ? 1 + value.length / 100 : 1;
    if (budget.aliasedValues > MAX_ALIASED_VALUES) {
      this.refuse(`the aliases in this file stand for more than ${MAX_ALIASED_VALUES} values`);
    }
    if (typeof value !== 'object' || value === null) return value;
    if (depth >= MAX_DOCUMENT_DEPTH) this.refuse(TOO_DEEP);
    if (Array.isArray(value)) return value.map((item) => this.copy(item, depth + 1));
    const entries = Object.entries(value).map(([key, item]) => [
      this.copy(key, 0),
      this.copy(item, depth + 1),
    ]);
    return Object.fromEntries(entries) as JsonObject;
  }

  private linesOf(collection: Json, depth: number): Map<string | number, number> | undefined {
    return depth < this.options.linesToDepth
      ? this.lines.set(collection, new Map()).get(collection)
      : undefined;
  }

  private list(depth: number): Json[] {
    const list: Json[] = [];
    const lines = this.linesOf(list, depth);
    while (!this.atEnd()) {
      lines?.set(list.length, this.line());
      list.push(this.child(list.length, depth));
    }
    return list;
  }

  private map(depth: number): JsonObject {
    const map: JsonObject = {};
    const lines = this.linesOf(map, depth);
    let merged: Set<string> | undefined;
    while (!this.atEnd()) {
      const key = this.key(depth);
      if (key === undefined) {
        this.merge(map, (merged ??= new Set()), depth);
        continue;
      }
      if (Object.hasOwn(map, key) && !merged?.delete(key)) {
        this.warn(`the key ${quote(key)} is repeated, and its last value counts`);
      }
      lines?.set(key, this.line());
      const value = this.child(key, depth);
      // Plain assignment is several times as fast, and only this key makes it wrong.
      if (key === '__proto__') setKey(map, key, value);
      else map[key] = value;
    }
    return map;
  }

  /** Nothing, for the merge key `<<`. */
  private key(depth: number): string | undefined {
    const event = this.events[this.next];
    if (event?.type !== EVENT_ID.SCALAR) {
      const key = this.node(depth + 1);
      if (typeof key !== 'object') return String(key);
      return this.refuse('a key must be text, not a map or a list: quote a value that starts with "{{"');
    }
    this.next++;
    const scalar = this.scalar(event);
    if (scalar === null) return this.refuse('a key may not be null or empty: put it in quotes');
    if (event.anchorStart >= 0) {
      this.anchors.set(this.source.slice(event.anchorStart, event.anchorEnd), this.stored(scalar));
    }
    if (scalar === '<<' && event.style === SCALAR_STYLE.PLAIN) return undefined;
    if (typeof scalar === 'string') return scalar;
    const [key, written] = [keyText(scalar), getScalarValue(this.source, event)];
    if (key !== written)
      this.warn(`kubectl reads the key ${written} as "${key}": write "${written}" to keep it`);
    return key;
  }

  /** Unlike the YAML specification, kubectl lets a merge overwrite the keys above it. */
  private merge(map: JsonObject, merged: Set<string>, depth: number): void {
    const value = this.node(depth);
    for (const source of Array.isArray(value) ? value.toReversed() : [value]) {
      if (!isJsonObject(source)) return this.refuse('"<<" takes a map, or a list of maps');
      for (const [key, item] of Object.entries(source)) {
        if (Object.hasOwn(map, key) && !merged.has(key)) {
          this.warn(
            `kubectl lets "<<" overwrite the key ${quote(key)} above it: put "<<" first to keep the key`,
          );
        }
        merged.add(key);
        setKey(map, key, item);
      }
    }
  }
}
