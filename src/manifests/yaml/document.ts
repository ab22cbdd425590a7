/** Reads one YAML or JSON document, and finds its fields' lines. */
import { getKey, isJsonObject, type Json } from '../../api/json.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import type { Path } from '../../schema/problem.ts';
import type { Spelling } from '../manifest.ts';
import { parseYamlEvents } from './events.ts';
import { SyntaxFault } from './syntax-error.ts';
import { ValueBuilder, type BuildOptions, type Lines } from './values.ts';

export interface Document {
  value: Json;
  lineOf: (path: Path) => number;
  spellings: Spelling[];
}

export type DocumentOptions = Omit<BuildOptions, 'linesToDepth'>;

/** Deep enough for the items of a List. */
const EAGER_LINES_DEPTH = 2;

interface Built {
  value: Json;
  line: number;
  lines: Lines;
  spellings: Spelling[];
}

function build(text: string, options: BuildOptions): Built {
  const builder = new ValueBuilder(parseYamlEvents(text, options.firstLine), options);
  return { ...builder.build(), lines: builder.lines, spellings: builder.spellings };
}

function findLine({ value, line, lines }: Built, path: Path): number {
  let [node, found]: [Json | undefined, number] = [value, line];
  for (const step of path) {
    found = lines.get(node ?? null)?.get(step) ?? found;
    if (Array.isArray(node)) node = node[Number(step)];
    else node = isJsonObject(node) ? getKey(node, String(step)) : undefined;
  }
  return found;
}

/** Throws a SyntaxFault. Most documents are never asked for a deep line, so those come from a second reading. */
export function readDocument(text: string, options: DocumentOptions): Document {
  const built = build(text, { ...options, linesToDepth: EAGER_LINES_DEPTH });
  let detailed: Built | undefined;
  return {
    value: built.value,
    spellings: built.spellings,
    lineOf(path) {
      if (path.length <= EAGER_LINES_DEPTH) return findLine(built, path);
      detailed ??= build(text, { ...quietly(options.firstLine), linesToDepth: Infinity });
      return findLine(detailed, path);
    },
  };
}

function quietly(firstLine: number): DocumentOptions {
  return { firstLine, budget: { aliasedValues: 0 }, warn: () => {} };
}

/** One value, as kubectl would read it in a manifest. */
export function parseYamlValue(text: string): Result<Json> {
  try {
    return ok(readDocument(text, quietly(1)).value);
  } catch (error) {
    if (!(error instanceof SyntaxFault)) throw error;
    return fail(text.includes('\n') ? `line ${error.line}: ${error.message}` : error.message);
  }
}
