/** Finds the strings of a config that are templates, and compiles them. */
import { isJsonObject, type Json, type JsonObject } from '../../api/json.ts';
import type { ObjectRef } from '../../api/object.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { describePath, type Path } from '../../schema/problem.ts';
import type { NodeExpression } from '../../schema/rules/expression.ts';
import { typedFileName } from '../bundle/file-settings.ts';
import { authorOf } from '../config/blame.ts';
import type { Draft } from '../config/draft.ts';
import { getField } from '../config/field-path.ts';
import { held, type Outcome } from '../fault.ts';
import { formatOf } from '../formats/formats.ts';
import { filesIn } from '../parse/read.ts';
import type { Release } from '../release.ts';
import { describeExpression, MARKER, parseTemplate } from './syntax.ts';

/** One `${{ … }}`. */
export interface Hole {
  source: string;
  expression: NodeExpression;
}

/** A string that holds expressions. */
export interface Template {
  path: Path;
  text: string;
  parts: (string | Hole)[];
  /** Who wrote it. */
  by: ObjectRef;
  /** It is one expression in `data`, and takes that value's type. */
  whole: boolean;
  /** It reaches the file as it is, with no serialiser to quote it. */
  unquoted: boolean;
}

/** A part of the config whose strings are templates. */
interface Region {
  path: Path;
  /** `unquoted` is data in a format that writes strings as they are. */
  kind: 'content' | 'unquoted' | 'structured';
}

export function isTemplated({ typed, settings }: Release, config: JsonObject, path: Path): boolean {
  return (typed ? settings?.file?.template : getField(config, [...path.slice(0, 2), 'template'])) === true;
}

function regionsOf({ typed, settings }: Release, config: JsonObject): Region[] {
  const dataKind = (name: string, format: unknown): Region['kind'] =>
    ['keyvalue', 'ini'].some((one) => one === (format ?? formatOf(name))) ? 'unquoted' : 'structured';
  if (typed) {
    const { template, format } = settings?.file ?? {};
    return template ? [{ path: [], kind: dataKind(typedFileName(settings), format) }] : [];
  }
  return filesIn(config)
    .flatMap(([name, { template }]) => (template === true ? name : []))
    .sort()
    .flatMap((name): Region[] => [
      { path: ['files', name, 'content'], kind: 'content' },
      { path: ['files', name, 'data'], kind: dataKind(name, getField(config, ['files', name, 'format'])) },
    ]);
}

/** Each string with a marker, and each key with one, which has no `text`. */
function* marked(value: Json | undefined, path: Path): Generator<{ path: Path; text?: string }> {
  if (typeof value === 'string') {
    if (value.includes(MARKER)) yield { path, text: value };
  } else if (Array.isArray(value)) {
    for (const [i, item] of value.entries()) yield* marked(item, [...path, i]);
  } else if (isJsonObject(value)) {
    for (const key of Object.keys(value).sort()) {
      if (key.includes(MARKER)) yield { path: [...path, key] };
      yield* marked(value[key], [...path, key]);
    }
  }
}

export type Compile = (source: string) => Result<NodeExpression>;

function* compileParts(text: string, compile: Compile): Steps<Result<Template['parts']>> {
  const parsed = parseTemplate(text);
  if (!parsed.ok) return parsed;
  const parts: Template['parts'] = [];
  for (const part of parsed.value) {
    if ('text' in part) {
      parts.push(part.text);
      continue;
    }
    yield;
    const compiled = compile(part.expression);
    if (!compiled.ok) return fail(`${describeExpression(part.expression)}: ${compiled.error}`);
    parts.push({ source: part.expression, expression: compiled.value });
  }
  return ok(parts);
}

export function* findTemplates(
  release: Release,
  { config, edits }: Draft,
  compile: Compile,
): Steps<Outcome<Template[]>> {
  const templates: Template[] = [];
  for (const { path: root, kind } of regionsOf(release, config)) {
    for (const { path, text } of marked(getField(config, root), root)) {
      const by = authorOf(path, edits) ?? release.target;
      const refuse = (why: string): Outcome<Template[]> =>
        held(by, 'TemplateFailed', `${describePath(path)}: ${why}`);
      if (text === undefined) return refuse("a key can't be a template: add it with a NodeOverridePolicy");
      const parts = yield* compileParts(text, compile);
      if (!parts.ok) return refuse(parts.error);
      const whole = kind !== 'content' && parts.value.length === 1;
      templates.push({ path, text, parts: parts.value, by, whole, unquoted: kind !== 'structured' });
    }
  }
  return ok(templates);
}
