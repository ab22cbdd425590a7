/** Finds where each node of a YAML text is, and its value as Go's YAML 1.1 reader has it. */
import { CST, Lexer, Parser } from 'yaml';
import { MAX_EDITED_BYTES, MAX_NESTING } from '../../api/limits.ts';
import { resolvePlain, resolveTagged } from '../../api/values/yaml-scalars.ts';
import { atOffset, TOO_DEEP, type Refusal } from '../refusal.ts';
import {
  float,
  integer,
  isMap,
  isScalar,
  Literal,
  put,
  type Scalar,
  type Value,
  type ValueMap,
} from '../value.ts';
import type { Node } from './brackets.ts';

export const MERGE_KEY = '<<';

/** `start` is where its content starts, after any anchor or tag. An empty node has no length. */
export interface YamlNode extends Node {
  style: 'block' | 'block-scalar' | 'inline' | 'empty';
  /** Where the `:`, `-` or `---` before it ends. */
  indicatorEnd: number;
  tag?: CST.SourceToken;
  anchor?: CST.SourceToken;
  /** An alias repeats it. */
  isShared?: boolean;
  /** For a map with a merge key, the keys that this brings in. */
  inherited?: ValueMap;
}

type Tokens = readonly CST.SourceToken[];

function find(tokens: Tokens | undefined, type: CST.SourceToken['type']): CST.SourceToken | undefined {
  return tokens?.find((token) => token.type === type);
}

function endOf(token: { offset: number; source: string }): number {
  return token.offset + token.source.length;
}

function plainScalar(text: string): Scalar {
  const value = resolvePlain(text);
  if (typeof value === 'bigint') return integer(text, value);
  if (typeof value === 'number') return float(text, value);
  if (typeof value !== 'string') return String(value) === text ? value : new Literal(text, value);
  // Other readers may take it for a date or a time, so it must stay without quotes.
  return /^\d.*$/.test(text) ? new Literal(text, text) : text;
}

class Composer {
  /** `weight` is about the length that the node would have if written out. */
  readonly #anchors = new Map<string, { node: YamlNode; weight: number; height: number }>();
  #expanded = 0;
  #deepest = 0;

  constructor(private readonly text: string) {}

  #fault(offset: number, reason: string): Refusal {
    return atOffset(this.text, offset, reason);
  }

  /** `before` are the tokens that lead up to it, and `after` is where an empty node without them lies. */
  node(token: CST.Token | null | undefined, before: Tokens, after: number, depth: number): YamlNode {
    const [anchor, tag] = [find(before, 'anchor'), find(before, 'tag')];
    const start = token?.offset ?? Math.max(after, anchor ? endOf(anchor) : 0, tag ? endOf(tag) : 0);
    const node: YamlNode = {
      keys: [],
      keyStart: start,
      start,
      end: start,
      value: null,
      style: 'empty',
      indicatorEnd: after,
      tag,
      anchor,
    };
    const [expanded, deepest] = [this.#expanded, this.#deepest];
    this.#deepest = 0;
    this.#reach(depth, start);
    if (token) this.#fill(node, token, depth);
    else node.value = this.#scalar(node, '', '');
    const weight = node.end - start + 1 + this.#expanded - expanded;
    if (anchor) this.#anchors.set(anchor.source.slice(1), { node, weight, height: this.#deepest - depth });
    this.#deepest = Math.max(deepest, this.#deepest);
    return node;
  }

  #reach(depth: number, offset: number): void {
    if (depth > MAX_NESTING) throw this.#fault(offset, TOO_DEEP);
    this.#deepest = Math.max(depth, this.#deepest);
  }

  #fill(node: YamlNode, token: CST.Token, depth: number): void {
    node.style = 'inline';
    if (token.type === 'alias') this.#alias(node, token, depth);
    else if (CST.isScalar(token)) {
      const { value } = CST.resolveAsScalar(token, true, (offset, _, message) => {
        throw this.#fault(offset, `not valid YAML: ${message.replace(/:.*| \\.*/s, '').toLowerCase()}`);
      });
      node.end = endOf(token);
      if (token.type === 'block-scalar') this.#endBlockScalar(node, token);
      node.value = this.#scalar(node, value, token.type === 'block-scalar' ? '\n' : token.source);
    } else if (CST.isCollection(token)) this.#collection(node, token, depth);
    else throw this.#fault(token.offset, 'not valid YAML');
  }

  /** Blank lines after it are not its own, unless `+` keeps them. */
  #endBlockScalar(node: YamlNode, { props, source }: CST.BlockScalar): void {
    const [header, last] = [props[0], props.at(-1)] as [CST.SourceToken, CST.SourceToken];
    const own = header.source.includes('+') ? source.replace(/\r?\n *$/, '') : source.trimEnd();
    node.style = 'block-scalar';
    node.end =
      own === '' && !(source && header.source.includes('+')) ? endOf(header) : endOf(last) + own.length;
  }

  #scalar({ tag, start }: YamlNode, text: string, source: string): Scalar {
    const isOneLine = !source.includes('\n');
    if (!tag && isOneLine) return /^["']/.test(source) ? new Literal(source, text) : plainScalar(text);
    const value = tag ? resolveTagged(text, tag.source) : text;
    if (value === undefined) throw this.#fault(start, 'not valid YAML: the value does not fit its tag');
    if (typeof value === 'bigint') return integer(String(value), value);
    return typeof value === 'number' ? float(`!!float ${text}`, value) : value;
  }

  #alias(node: YamlNode, token: CST.FlowScalar, depth: number): void {
    const target = this.#anchors.get(token.source.slice(1));
    if (!target) throw this.#fault(token.offset, 'not valid YAML: an alias has no complete anchor before it');
    if ((this.#expanded += target.weight) > MAX_EDITED_BYTES)
      throw this.#fault(token.offset, `its aliases repeat more than ${MAX_EDITED_BYTES / 2 ** 20} MiB`);
    this.#reach(depth + target.height, token.offset);
    target.node.isShared = true;
    node.value = target.node.value;
    node.end = endOf(token);
  }

  #collection(
    node: YamlNode,
    token: CST.BlockMap | CST.BlockSequence | CST.FlowCollection,
    depth: number,
  ): void {
    const isFlow = token.type === 'flow-collection';
    const isList = isFlow ? token.start.source === '[' : token.type === 'block-seq';
    const members: YamlNode[] = [];
    for (const item of token.items as CST.CollectionItem[]) {
      const member = isList ? this.#item(item, depth + 1) : this.#pair(item, depth + 1);
      if (member) members.push(member);
    }
    if (isFlow) {
      const [close] = token.end;
      if (!close || !/^[\]}]$/.test(close.source))
        throw this.#fault(
          token.offset,
          'not valid YAML: a bracket is not closed, or a line in it is not indented',
        );
      node.end = endOf(close);
    } else {
      node.style = 'block';
      node.start = members[0]?.keyStart ?? node.start;
      node.end = members.at(-1)?.end ?? node.start;
    }
    node.members = members;
    node.value = isList ? members.map(({ value }) => value) : this.#map(node, members);
  }

  #item(item: CST.CollectionItem, depth: number): YamlNode | undefined {
    const pair = item.sep && this.#pair(item, depth + 1);
    // In `[a: 1]`, the item is a map without brackets. It has no members to edit, so it is replaced whole.
    if (pair)
      return { ...pair, keys: [], start: pair.keyStart, value: this.#map(pair, [pair]), members: undefined };
    const dash = find(item.start, 'seq-item-ind');
    const first = dash ?? firstOf(item.start) ?? item.value;
    if (!first) return undefined;
    const node = this.node(item.value, item.start, first.offset + (dash ? 1 : 0), depth);
    node.keyStart = first.offset;
    return node;
  }

  #pair({ start, key, sep = [], value }: CST.CollectionItem, depth: number): YamlNode | undefined {
    const colon = find(sep, 'map-value-ind');
    const first = firstOf(start) ?? key ?? colon ?? value;
    if (!first) return undefined;
    const name = this.node(key, start, first.offset, depth);
    if (!isScalar(name.value) || !key) throw this.#fault(first.offset, 'a key must be a single value');
    const node = this.node(value, sep, colon ? endOf(colon) : name.end, depth);
    // A key counts as it is spelt, so `on` and `1.10` can be named.
    node.keys = [
      name.value instanceof Literal && typeof name.value.json !== 'string'
        ? name.value.text
        : String(name.value instanceof Literal ? name.value.json : name.value),
    ];
    node.keyStart = first.offset;
    return node;
  }

  #map(node: YamlNode, members: YamlNode[]): ValueMap {
    const map: ValueMap = {};
    for (const { keys, value, keyStart } of members) {
      if (keys[0] !== MERGE_KEY) put(map, keys[0] as string, value);
      else {
        const sources = [value].flat().reverse();
        if (!sources.every(isMap)) throw this.#fault(keyStart, 'not valid YAML: "<<" takes maps');
        node.inherited ??= {};
        for (const [key, member] of sources.flatMap(Object.entries<Value>)) put(node.inherited, key, member);
      }
    }
    return node.inherited ? { ...node.inherited, ...map } : map;
  }
}

function firstOf(tokens: Tokens): CST.SourceToken | undefined {
  return tokens.find(({ type }) => type === 'anchor' || type === 'tag' || type === 'explicit-key-ind');
}

/** Stops as soon as the nesting is too deep, before the library spends time and stack on it. */
function* tokensOf(text: string): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // Beside the collections, the stack holds the document and a scalar.
    if (parser.stack.length > MAX_NESTING + 3) throw atOffset(text, parser.offset, TOO_DEEP);
  }
  yield* parser.end();
}

/** The root of each document, and an empty node for a document with nothing in it. */
export function parseYaml(text: string): YamlNode[] {
  // Parsers differ on whether these end a line or start a document.
  const stray = text.search(/\r(?!\n)|\ufeff/);
  if (stray >= 0) throw atOffset(text, stray, 'it has a stray carriage return or byte order mark');
  const roots: YamlNode[] = [];
  const composer = new Composer(text);
  for (const token of tokensOf(text)) {
    if (token.type === 'error')
      throw atOffset(text, token.offset, 'not valid YAML: check the indentation and brackets');
    if (token.type !== 'document') continue;
    const marker = find(token.start, 'doc-start');
    roots.push(composer.node(token.value, token.start, marker ? endOf(marker) : token.offset, 0));
  }
  return roots;
}
