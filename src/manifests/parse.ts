/** Finds the Kubernetes objects in a file's text. */
import { digest } from '../api/go-json.ts';
import { isJsonObject, type Json, type JsonObject } from '../api/json.ts';
import { quote } from '../api/json-text.ts';
import { groupBy } from '../api/maps.ts';
import type { KubeObject } from '../api/object.ts';
import { kindOf } from '../api/wording.ts';
import type { Path } from '../schema/problem.ts';
import type { Parsed, Problem, Spelling } from './manifest.ts';
import { LARGE_DOCUMENT_LENGTH, readLargeDocument } from './yaml/large-list.ts';
import { isJson, splitDocuments } from './yaml/split.ts';
import { lineFinder, SyntaxFault, type Remark } from './yaml/syntax-error.ts';

/** Beyond these, a file's further problems or warnings say nothing new. */
const MAX_REMARKS = 100;

type Found = { path: Path; object: KubeObject } | { path: Path; problem: string };

const textOf = (value: Json | undefined): string => (typeof value === 'string' ? value : '');

function identify(value: JsonObject, path: Path): Found {
  const { metadata } = value;
  const lacking = ['apiVersion', 'kind'].filter((key) => !textOf(value[key]));
  if (lacking.length > 0) {
    return { path, problem: `this is not a Kubernetes object: it has no ${lacking.join(' and no ')}` };
  }
  const { name = null, generateName } = isJsonObject(metadata) ? metadata : {};
  if (textOf(name)) return { path, object: value as unknown as KubeObject };
  if (!name && textOf(generateName)) {
    // The server would add five random characters. These are the same on every reading.
    const named = { ...(metadata as JsonObject), name: textOf(generateName).slice(0, 58) + digest(value, 5) };
    return identify({ ...value, metadata: named }, path);
  }
  if (name === null || name === '')
    return { path, problem: `this ${textOf(value.kind)} has no metadata.name` };
  const problem = `metadata.name must be a string, not ${quote(name)}: put it in quotes`;
  return { path: [...path, 'metadata', 'name'], problem };
}

/** Anything with `items` is a List. The items of a typed list, such as a NodeList, may leave out their kind. */
function* flatten(value: Json, path: Path): Generator<Found, void, void> {
  if (!isJsonObject(value)) {
    const hint = Array.isArray(value) ? ': separate objects with "---", or put them in a List' : '';
    return yield { path, problem: `this is not a Kubernetes object, but ${kindOf(value)}${hint}` };
  }
  const { items, apiVersion = null } = value;
  const kind = textOf(value.kind);
  if (items === null && kind.endsWith('List')) return;
  if (!Array.isArray(items) || !kind) return yield identify(value, path);
  for (const [index, item] of items.entries()) {
    const bare = isJsonObject(item) && !item.kind && !item.apiVersion;
    const typed = bare ? { ...item, apiVersion, kind: kind.replace(/List$/, '') } : item;
    yield* flatten(typed, [...path, 'items', index]);
  }
}

/** Only those beneath a `spec` can reach a node. */
function spellingsByObject(spellings: readonly Spelling[]): (object: Path) => Spelling[] | undefined {
  const inSpecs = spellings.filter(({ path }) => path.includes('spec'));
  const groups = groupBy(inSpecs, ({ path }) => path.slice(0, path.indexOf('spec')).join());
  return (object) =>
    groups.get(object.join())?.map((one) => ({ ...one, path: one.path.slice(object.length) }));
}

function doubtfulCharacters(text: string): Remark[] {
  const doubts: [offset: number, message: string][] = [
    [text.indexOf('\ufffd'), 'some bytes are not UTF-8, and are read as U+FFFD: save the file as UTF-8'],
    [text.search(/\r---/), 'its lines end in a bare CR, so kubectl reads only the first document: use LF'],
    [
      /^\s*\{/.test(text) ? -1 : text.search(/[\u0085\u2028\u2029]/),
      'kubectl takes U+0085, U+2028 and U+2029 for line breaks, and kcc for text: remove or escape them',
    ],
  ];
  return doubts.flatMap(([at, message]) => (at < 0 ? [] : { line: lineFinder(text, 1)(at), message }));
}

export function parseManifests(text: string, file: string, modifiedAt: number): Parsed {
  const parsed: Parsed = { manifests: [], problems: [], warnings: [] };
  const noteIn =
    (list: Problem[]) =>
    ({ line, message }: Remark): void => {
      if (list.length < MAX_REMARKS) list.push({ file, line, message });
    };
  const [refuse, warn] = [noteIn(parsed.problems), noteIn(parsed.warnings)];
  const budget = { aliasedValues: 0 };

  doubtfulCharacters(text).forEach(warn);
  for (const { text: source, line, problem } of splitDocuments(text)) {
    if (parsed.problems.length >= MAX_REMARKS) break;
    if (problem) refuse(problem);
    if (problem || /^[ \n]*$/.test(source)) continue;
    try {
      const { value, lineOf, spellings } = readLargeDocument(source, { firstLine: line, budget, warn });
      // A large file was written by a program, and isn't worth parsing twice.
      if (file.endsWith('.json') && source.length <= LARGE_DOCUMENT_LENGTH && !isJson(source)) {
        warn({
          line,
          message: 'this is not valid JSON, so it is read as YAML, where a bare word such as NaN is text',
        });
      }
      const spellingsOf = spellingsByObject(spellings);
      for (const found of value === null ? [] : flatten(value, [])) {
        const line = lineOf(found.path);
        const inner = (path: Path): number => lineOf([...found.path, ...path]);
        if ('problem' in found) refuse({ line, message: found.problem });
        else {
          const spellings = spellingsOf(found.path);
          parsed.manifests.push({ object: found.object, file, line, modifiedAt, lineOf: inner, spellings });
        }
      }
    } catch (error) {
      if (!(error instanceof SyntaxFault)) throw error;
      refuse(error);
    }
  }
  return parsed;
}
