/**
 * Reads a large List one item at a time. Parsing takes ten times a text's size in memory, which for a dump of
 * 5,000 Nodes would be most of a gigabyte. Whatever doesn't cut cleanly is read whole.
 */
import { isJsonObject } from '../../api/json.ts';
import { readDocument, type Document, type DocumentOptions } from './document.ts';
import { endOfJson } from './split.ts';
import { lineFinder, SyntaxFault, type Remark } from './syntax-error.ts';

export const LARGE_DOCUMENT_LENGTH = 256 * 1024;

/** The offset of the key `items`, and where each item starts and ends. */
interface Cuts {
  key: number;
  items: [start: number, end: number][];
  /** Whether an item's text has its dash, and so reads as a list of one. */
  dashed: boolean;
}

function cutYaml(text: string): Cuts | undefined {
  const head = /^items:\n(?=( *)- )/m.exec(text);
  if (!head) return undefined;
  const indent = head[1] ?? '';
  const outerLine = RegExp(`\\n(?!${indent} | *[#\\n])`, 'g');
  const items: Cuts['items'] = [];
  for (let start = head.index + head[0].length; text.startsWith(`${indent}- `, start);) {
    outerLine.lastIndex = start;
    const end = outerLine.test(text) ? outerLine.lastIndex : text.length;
    items.push([start, end]);
    start = end;
  }
  return { key: head.index, items, dashed: true };
}

function cutJson(text: string): Cuts | undefined {
  const head = /^(\s*\{[^[{]*)"items":\s*\[\s*(?=\{)/.exec(text);
  if (!head) return undefined;
  const comma = /\s*,\s*(?=\{)/y;
  const items: Cuts['items'] = [];
  for (let start = head[0].length; start > 0; start = comma.test(text) ? comma.lastIndex : 0) {
    const length = endOfJson(text.slice(start));
    if (length === undefined) return undefined;
    items.push([start, (comma.lastIndex = start + length)]);
  }
  return { key: head[1]?.length ?? 0, items, dashed: false };
}

function readInPieces(
  text: string,
  { key, items, dashed }: Cuts,
  options: DocumentOptions,
): Document | undefined {
  const lineAt = lineFinder(text, options.firstLine);
  const [from, to] = [items[0]?.[0] ?? 0, items.at(-1)?.[1] ?? 0];
  const shell = readDocument(
    text.slice(0, from) + '\n'.repeat(lineAt(to) - lineAt(from)) + text.slice(to),
    options,
  );
  if (!isJsonObject(shell.value) || shell.lineOf(['items']) !== lineAt(key)) return undefined;
  const left = shell.value.items;
  if (dashed ? left !== null : !Array.isArray(left) || left.length > 0) return undefined;

  const pieces = items.map(([start, end]) =>
    readDocument(text.slice(start, end), { ...options, firstLine: lineAt(start) }),
  );
  return {
    value: { ...shell.value, items: pieces.flatMap(({ value }) => value) },
    spellings: pieces.flatMap(({ spellings }, i) =>
      spellings.map((one) => ({ ...one, path: ['items', i, ...one.path.slice(dashed ? 1 : 0)] })),
    ),
    lineOf(path) {
      const piece = path[0] === 'items' && pieces[Number(path[1])];
      return piece ? piece.lineOf([...(dashed ? [0] : []), ...path.slice(2)]) : shell.lineOf(path);
    },
  };
}

export function readLargeDocument(text: string, options: DocumentOptions): Document {
  const cuts = text.length > LARGE_DOCUMENT_LENGTH && (cutJson(text) ?? cutYaml(text));
  const warnings: Remark[] = [];
  const budget = { ...options.budget };
  try {
    const document = cuts && readInPieces(text, cuts, { ...options, budget, warn: (w) => warnings.push(w) });
    if (document) {
      warnings.forEach((warning) => options.warn(warning));
      Object.assign(options.budget, budget);
      return document;
    }
  } catch (error) {
    // An item may use another's anchor. A true fault comes up again below, in its right words.
    if (!(error instanceof SyntaxFault)) throw error;
  }
  return readDocument(text, options);
}
