/** A parsed file, which can be given another value. The second parser confirms each result. */
import { Buffer } from 'node:buffer';
import { MAX_EDITED_BYTES } from '../api/limits.ts';
import { atKey, attempt, Refusal, TOO_LARGE } from './refusal.ts';
import { chained, cut, insert, ordered, spliced, type Splice } from './splices.ts';
import type { Parsed, Source, Syntax } from './syntax.ts';
import { differences, isMap, Literal, same, type KeyPath, type Value } from './value.ts';

const BOM = '\ufeff';

function withoutBom(text: string): string {
  return text.startsWith(BOM) ? text.slice(1) : text;
}

export function checkSize(text: string, subject: string): void {
  if (Buffer.byteLength(text) > MAX_EDITED_BYTES) throw new Refusal(`${subject} ${TOO_LARGE}`);
}

function scalarsAgree(ours: Value, theirs: unknown): boolean {
  if (ours instanceof Literal && ours.kind === 'date') return theirs instanceof Date;
  const json = ours instanceof Literal ? ours.json : ours;
  if (typeof json === 'bigint' && typeof theirs === 'number') return Number(json) === theirs;
  if (typeof json === 'number' && typeof theirs === 'bigint') return json === Number(theirs);
  return json === theirs || Object.is(json, theirs);
}

/** The first key at which the second parser's value differs. */
function disagreement(ours: Value | undefined, theirs: unknown): KeyPath | undefined {
  if (ours === theirs) return undefined;
  if (Array.isArray(ours)) {
    if (!Array.isArray(theirs) || theirs.length !== ours.length) return [];
    for (let i = 0; i < ours.length; i++) {
      const path = disagreement(ours[i], theirs[i]);
      if (path) return [i, ...path];
    }
    return undefined;
  }
  if (!isMap(ours)) return ours !== undefined && scalarsAgree(ours, theirs) ? undefined : [];
  if (!isMap(theirs)) return [];
  const keys = Object.keys(ours);
  for (const key of keys) {
    const path = Object.hasOwn(theirs, key) ? disagreement(ours[key], theirs[key]) : [];
    if (path) return [key, ...path];
  }
  const theirKeys = Object.keys(theirs);
  if (theirKeys.length === keys.length) return undefined;
  return theirKeys.filter((key) => !Object.hasOwn(ours, key)).slice(0, 1);
}

export class ParsedFile {
  readonly value: Value;
  readonly hasDocuments: boolean;
  readonly #source: Source;
  readonly #parsed: Parsed;

  constructor(
    readonly syntax: Syntax,
    readonly text: string,
  ) {
    checkSize(text, 'it is');
    const body = withoutBom(text);
    const eol = body[body.indexOf('\n') - 1] === '\r' ? '\r\n' : '\n';
    const isUnended = body !== '' && !body.endsWith('\n');
    this.#source = { text: isUnended ? body + eol : body, eol, isUnended };
    this.#parsed = syntax.parse(this.#source);
    this.value = this.#parsed.value;
    this.hasDocuments = this.#parsed.hasDocuments ?? false;
  }

  /** Refuses the file unless the second parser reads the same. */
  confirm(): this {
    const path = disagreement(this.value, this.syntax.reread(withoutBom(this.text)));
    if (path) throw atKey(path, 'parsers disagree on what this means, so it is not safe to edit');
    return this;
  }

  /** The keys in which two of this file's values differ. */
  differences(a: Value, b: Value): KeyPath[] {
    if (!this.hasDocuments || !Array.isArray(a) || !Array.isArray(b)) return differences(a, b);
    return a.flatMap((document, i) => differences(document, b[i]).map((path) => [i, ...path]));
  }

  /** The splices that give the file this value, and the text that comes of them. */
  rewrite(value: Value): { text: string; splices: Splice[] } {
    if (same(this.value, value)) return { text: this.confirm().text, splices: [] };
    const splices = this.unconfirmedSplices(value);
    const text = spliced(this.text, splices);
    checkSize(text, 'the result would be');
    const reread = attempt(() => this.syntax.reread(withoutBom(text)));
    const path = reread.ok ? disagreement(value, reread.value) : this.differences(this.value, value)[0];
    if (reread.ok && !path) return { text, splices };
    // If the fault was there before, its own message is the clearer one.
    this.confirm();
    throw atKey(path ?? [], "the file is laid out so that the edit wouldn't read back as intended");
  }

  /** The format's splices, moved from the regular source into the file as it is. */
  unconfirmedSplices(value: Value): Splice[] {
    const splices = ordered(this.#parsed.splicesTo(value));
    const { eol, isUnended } = this.#source;
    const shift = this.text.startsWith(BOM) ? 1 : 0;
    const shifted = splices.map(({ start, end, text }) => ({ start: start + shift, end: end + shift, text }));
    if (!isUnended) return shifted;
    const ended = chained(this.text, [insert(this.text.length, eol)], shifted);
    const result = spliced(this.text, ended);
    const isEndNew = splices.at(-1)?.end === this.#source.text.length;
    if (isEndNew && this.syntax.needsLastLineEnd?.(result)) return ended;
    const last = /\r?\n$/.exec(result.slice(-2))?.[0] ?? '';
    return chained(this.text, ended, [cut(result.length - last.length, result.length)]);
  }
}
