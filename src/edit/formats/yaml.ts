/** YAML. The text is spliced by the ranges of its nodes, since a library would print it anew in its own manner. */
import { getKey } from '../../api/json.ts';
import type { Editor } from '../editor.ts';
import { editorFor } from '../editor-for.ts';
import { atKey } from '../refusal.ts';
import { cut, indentBefore, insert, lineEnd, lineStart, skip, spaceBefore, type Splice } from '../splices.ts';
import type { Parsed, Source } from '../syntax.ts';
import { isMap, isScalar, same, type KeyPath, type Value } from '../value.ts';
import { BracketEditor } from './brackets.ts';
import { planFor, type Entry, type Plan, type Step } from './members.ts';
import { MERGE_KEY, parseYaml, type YamlNode } from './yaml-parse.ts';
import { endsInBlockScalar, rereadYaml } from './yaml-reread.ts';
import { blockLines, blockParts, documentText, flowText, type Layout } from './yaml-write.ts';

const GAP = /(?:[ \t\r\n]+|#[^\n]*)*/y;
const REST_OF_LINE = /[ \t]*(?:#[^\n]*)?\r?\n/y;
const BLOCK_SCALAR_HEADER = /[|>][-+\d]*/y;
/** What a block scalar before it could take for its own. */
const INDENTED_GAP = /(?:\r?\n)*[ \t]+[#\r\n]/y;

function checkUnshared(node: YamlNode, path: KeyPath): void {
  if (node.isShared)
    throw atKey(
      path,
      `an alias repeats its anchor ${node.anchor?.source}, so the edit would change other keys too`,
    );
}

function checkRemovable(node: YamlNode, path: KeyPath): void {
  checkUnshared(node, path);
  node.members?.forEach((member) => checkRemovable(member, path));
}

/** A map's new value without what its merge key brings in anyway, and with the merge key. */
function ownPart({ inherited, members = [] }: YamlNode, value: Value, path: KeyPath): Value {
  if (!inherited || !isMap(value)) return value;
  const lost = Object.keys(inherited).find((key) => !Object.hasOwn(value, key));
  if (lost !== undefined)
    throw atKey([...path, lost], `"<<" brings it in from another map, so it can't be removed`);
  const written = new Map(members.map((member) => [member.keys[0], member.value]));
  const own = Object.entries(value).filter(
    ([key, it]) => written.has(key) || !same(getKey(inherited, key), it),
  );
  return { ...Object.fromEntries(own), [MERGE_KEY]: written.get(MERGE_KEY) ?? null };
}

function stepsOf(text: string): Layout['steps'] {
  const map = /^\w.*:\r?\n( +)[\w"']/m.exec(text)?.[1] ?? '  ';
  return { map, list: /^( *)\w.*:\r?\n\1( *)- /m.exec(text)?.[2] ?? map };
}

class NodeEditor {
  readonly splices: Splice[] = [];
  readonly #flow: BracketEditor<YamlNode>;
  readonly #steps: Layout['steps'];
  /** The file ends in a block scalar with no line end. A line after it would add one to its value. */
  readonly #isOpenEnded: boolean;

  constructor(private readonly source: Source) {
    const { text, eol, isUnended } = source;
    this.#steps = stepsOf(text);
    this.#isOpenEnded = isUnended && endsInBlockScalar(text.slice(0, -eol.length));
    const intercept = (node: YamlNode, value: Value | undefined, path: KeyPath): Splice[] | undefined => {
      (value === undefined ? checkRemovable : checkUnshared)(node, path);
      if (value === undefined || (node.members ?? !(node.tag ?? node.style === 'empty'))) return undefined;
      return [{ start: node.keyStart, end: node.end, text: flowText({ keys: node.keys, value }) }];
    };
    const style = { gap: GAP, restOfLine: REST_OF_LINE, write: flowText, intercept, ownPart };
    this.#flow = new BracketEditor(source, style, this.splices);
  }

  /** `root` is missing if the text has no document. */
  changeDocument(root: YamlNode | undefined, value: Value, path: KeyPath): void {
    const { text } = this.source;
    if (root && (same(root.value, value) || this.#editInPlace(root, value, path))) return;
    if (root?.style === 'inline') return this.#flow.change(root, value, path);
    const end = root ? lineEnd(text, root.end) : text.length;
    const start = root && root.style !== 'empty' ? lineStart(text, root.start) : end;
    const isVoid = path.length === 0 && same(value, {});
    this.splices.push({ start, end, text: isVoid ? '' : documentText(value, this.#layoutAt(end)) });
  }

  #layoutAt(offset: number): Layout {
    const { text, eol } = this.source;
    return { eol, steps: this.#steps, hasRoom: skip(INDENTED_GAP, text, offset) === offset };
  }

  #indentOf({ keyStart }: YamlNode): string {
    return ' '.repeat(keyStart - lineStart(this.source.text, keyStart));
  }

  /** Edits the members of a collection, unless it must be written anew. */
  #editInPlace(node: YamlNode, value: Value, path: KeyPath): boolean {
    checkUnshared(node, path);
    const plan = node.members?.length && planFor(node.value, node.members, ownPart(node, value, path));
    if (!plan) return false;
    if (node.style === 'inline') this.#flow.change(node, value, path);
    else if (isScalar(value) || Object.keys(value).length === 0) return false;
    else this.#follow(plan, path);
    return true;
  }

  #follow({ steps, added }: Plan<YamlNode>, path: KeyPath): void {
    const { text } = this.source;
    const [first, last] = [steps[0]?.member, steps.at(-1)?.member] as [YamlNode, YamlNode];
    const indent = this.#indentOf(first);
    const end = lineEnd(text, last.end);
    const insertBefore = ({ keyStart }: YamlNode, entries: Entry[]): void => {
      const lines = blockLines(entries, indent, this.#layoutAt(0));
      if (lines) this.splices.push(insert(keyStart, lines.slice(indent.length) + indent));
    };
    for (const [i, { member, value, before }] of steps.entries()) {
      if (value === member.value && before.length === 0) continue;
      const at = [...path, member.keys[0] ?? i];
      insertBefore(
        member,
        before.map((item) => ({ keys: [], value: item })),
      );
      if (value === undefined) this.#remove(member, steps[i + 1], at);
      else if (!same(member.value, value) && !this.#editInPlace(member, value, at))
        this.#replace(member, value, at);
    }
    if (added.length === 0) return;
    if (this.#isOpenEnded && end === text.length && steps.at(-1)?.value !== undefined) {
      if (last.keys.length === 0)
        throw atKey(path, 'the file ends in a block scalar: end its last line first');
      return insertBefore(last, added);
    }
    this.splices.push(insert(end, blockLines(added, indent, this.#layoutAt(end))));
  }

  #remove(node: YamlNode, next: Step<YamlNode> | undefined, path: KeyPath): void {
    checkRemovable(node, path);
    const { text, eol } = this.source;
    const { keyStart } = node;
    const end = lineEnd(text, node.end);
    if (indentBefore(text, keyStart) !== undefined) this.splices.push(cut(lineStart(text, keyStart), end));
    // It shares its line with a dash, which stays. A member right beneath moves up.
    else if (next?.value !== undefined && lineStart(text, next.member.keyStart) === end)
      this.splices.push(cut(keyStart, next.member.keyStart));
    else this.splices.push({ start: spaceBefore(text, keyStart), end, text: eol });
  }

  /** A comment on the key's line stays. */
  #replace(node: YamlNode, value: Value, path: KeyPath): void {
    checkRemovable(node, path);
    const { text, eol } = this.source;
    const { style, start, indicatorEnd, keys } = node;
    const [end, keyLineEnd] = [lineEnd(text, node.end), lineEnd(text, indicatorEnd)];
    const layout = this.#layoutAt(end);
    layout.hasRoom &&= style !== 'block' || lineStart(text, start) <= keyLineEnd;
    const [head, body] = blockParts({ keys, value }, this.#indentOf(node), layout);
    const change = (headEnd: number, bodyStart: number): void =>
      void this.splices.push(
        { start: indicatorEnd, end: headEnd, text: head && ` ${head}` },
        { start: bodyStart, end, text: body },
      );
    if (style === 'inline' && !node.tag && !body && (isScalar(value) || keys.length > 0))
      this.splices.push({ start, end: node.end, text: head });
    else if (style === 'block-scalar') change(skip(BLOCK_SCALAR_HEADER, text, start), lineEnd(text, start));
    else if (style !== 'block') change(node.end, end);
    else if (start >= keyLineEnd && !node.tag && !node.anchor) change(indicatorEnd, lineStart(text, start));
    else this.splices.push({ start: indicatorEnd, end, text: (head && ` ${head}`) + eol + body });
  }
}

function parse(source: Source): Parsed {
  const all = parseYaml(source.text);
  const roots = all.filter(({ style }) => style !== 'empty');
  const hasDocuments = roots.length > 1;
  function splicesTo(value: Value): Splice[] {
    const nodes = new NodeEditor(source);
    if (!hasDocuments) nodes.changeDocument(roots[0] ?? all[0], value, []);
    else if (Array.isArray(value) && value.length === roots.length)
      value.forEach((document, i) => nodes.changeDocument(roots[i], document, [i]));
    else throw atKey([], `the file has ${roots.length} documents, and an edit can't add or remove one`);
    return nodes.splices;
  }
  const values = roots.map(({ value }) => value);
  return { value: hasDocuments ? values : roots[0] ? roots[0].value : {}, hasDocuments, splicesTo };
}

export const editor: Editor = editorFor({ parse, reread: rereadYaml, needsLastLineEnd: endsInBlockScalar });
