/** Random files in each format, written in every odd way that the format allows, with the value that each has. */
import type { EditFormat } from '../../src/edit/editor.ts';
import type { Random } from '../support/random.ts';

export type Data = Record<string, unknown>;

/** `KCC_EDIT_RUNS=20000 npx vitest run test/edit` searches for longer. */
export const RUNS = Number(process.env.KCC_EDIT_RUNS ?? 50);
export const FORMATS: EditFormat[] = ['toml', 'yaml', 'json', 'ini', 'keyvalue', 'env'];
/** The value of the key `theirs`, which every sample has and no fragment names. */
export const THEIRS = 'written-by-others';

const KEYS = ['a', 'b', 'c', 'd', 'long_key', 'constructor', '__proto__'];
const ODD_KEYS = ['io.x.v1', 'two words', '7', 'é'];
const TEXTS = [
  'x',
  '',
  '/etc/a.d',
  'a b',
  'a#b',
  'a=b',
  'true',
  '10',
  'é😀',
  '[a], {b}',
  `it's "so"`,
  '$HOME `x`',
  'a\\b',
];
const HARD_TEXTS = ['a: b # c', ' pad ', 'one\ntwo\n', 'one\n\ntwo', 'end\\', '\t'];

export const isData = (value: unknown): value is Data =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const hasTypes = (format: EditFormat) => ['toml', 'yaml', 'json'].includes(format);
const times = <T>(count: number, make: (i: number) => T) => Array.from({ length: count }, (_, i) => make(i));

export function randomKey(r: Random, format: EditFormat): string {
  return r.pick(format !== 'env' && r.chance(0.2) ? ODD_KEYS : KEYS);
}

export function randomValue(r: Random, format: EditFormat, depth: number): unknown {
  const text = () => r.pick(r.chance(0.25) && (hasTypes(format) || format === 'env') ? HARD_TEXTS : TEXTS);
  if (format === 'ini' && depth === 1) return randomMap(r, format, 1);
  if (format === 'ini' && r.chance(0.3)) return times(r.int(2, 3), text);
  if (!hasTypes(format)) return text();
  if (depth < 4 && r.chance(0.3)) return randomMap(r, format, depth);
  if (depth < 4 && r.chance(0.1)) return times(r.int(1, 3), () => randomMap(r, format, depth + 1));
  if (depth < 4 && r.chance(0.25)) return times(r.int(0, 4), () => randomValue(r, format, depth + 2));
  return r.pick([text(), text(), r.int(-3, 900), r.chance(0.5)]);
}

export function randomMap(r: Random, format: EditFormat, depth = 0): Data {
  const count = r.int(0, depth === 0 ? 5 : 3);
  return Object.fromEntries(times(count, () => [randomKey(r, format), randomValue(r, format, depth + 1)]));
}

class Writer {
  #count = 0;

  constructor(
    readonly r: Random,
    readonly mark: string,
  ) {}

  space = () => this.r.pick(['', '', ' ', ' ', '  ', '\t']);
  /** A comment on a line of its own is called a note, and one after a value a remark. */
  gap = (indent = '') =>
    this.r.pick(['', '', '', '\n', `${indent}${this.mark} note ${this.#count++}: "x = [\n`]);
  end = () => this.r.pick(['\n', '\n', ' \n', `  ${this.mark} remark ${this.#count++}, }\n`]);

  brackets([open, close]: string, members: string[], indent?: string, mayTrail = true): string {
    if (indent === undefined || this.r.chance(0.5)) {
      const pad = this.r.pick(['', ' ']);
      return open + pad + members.join(this.r.pick([', ', ', ', ' , '])) + pad + close;
    }
    const trails = mayTrail && this.r.chance(0.3);
    const lines = members.map(
      (member, i) =>
        `${this.gap(indent + '  ')}${indent}  ${member}${trails || i < members.length - 1 ? ',' : ''}${this.end()}`,
    );
    return `${open}\n${lines.join('')}${indent}${close}`;
  }
}

function json(w: Writer, value: unknown, indent = ''): string {
  if (Array.isArray(value))
    return w.brackets(
      '[]',
      value.map((item) => json(w, item, `${indent}  `)),
      indent,
    );
  if (!isData(value)) return JSON.stringify(value);
  const pairs = Object.entries(value).map(
    ([k, v]) => `"${k}"${w.space()}:${w.r.pick(['', ' ', ' /* , */ '])}${json(w, v, `${indent}  `)}`,
  );
  return w.brackets('{}', pairs, indent);
}

function toml(w: Writer, table: Data, path: string[] = [], header = ''): string {
  const { r } = w;
  const name = (keys: string[]) =>
    keys
      .map((k) => (/^\w+$/.test(k) && r.chance(0.9) ? k : r.pick([`"${k}"`, `'${k}'`])))
      .join(r.pick(['.', '.', ' . ']));
  const pairs = (keys: string[], value: unknown): string[] =>
    isData(value) && Object.keys(value).length > 0 && r.chance(0.6)
      ? Object.entries(value).flatMap(([k, v]) => pairs([...keys, k], v))
      : [`${name(keys)}${w.space()}=${w.space()}${inline(value)}`];
  function inline(value: unknown): string {
    if (Array.isArray(value)) return w.brackets('[]', value.map(inline), '');
    if (isData(value))
      return w.brackets(
        '{}',
        Object.entries(value).flatMap(([k, v]) => pairs([k], v)),
      );
    if (typeof value === 'number' && value > 0)
      return r.pick([`${value}`, `+${value}`, `0x${value.toString(16)}`]);
    if (typeof value === 'string' && !/['\n]/.test(value))
      return r.pick([`'${value}'`, `'''\n${value}'''`, JSON.stringify(value)]);
    return JSON.stringify(value);
  }
  const mayHaveHeader = (v: unknown) => isData(v) || (Array.isArray(v) && v.length > 0 && v.every(isData));
  const below = Object.entries(table).filter(([, v]) => mayHaveHeader(v) && r.chance(0.7));
  const own = Object.entries(table).filter(([k]) => !below.some(([other]) => other === k));
  const lines = own.flatMap(([k, v]) => pairs([k], v)).map((pair) => w.gap() + w.space() + pair + w.end());
  const isImplied = header === '[' && own.length === 0 && below.length > 0 && r.chance(0.6);
  const head =
    header && !isImplied
      ? `${w.gap()}${w.space()}${header}${w.space()}${name(path)}${']'.repeat(header.length)}${w.end()}`
      : '';
  const rest = below.flatMap(([k, v]) =>
    ([v].flat() as Data[]).map((item) => toml(w, item, [...path, k], isData(v) ? '[' : '[[')),
  );
  const parts = [head + lines.join(''), rest.join('')];
  return (header === '[' && r.chance(0.15) ? parts.reverse() : parts).join('');
}

function yaml(w: Writer, collection: unknown, indent = ''): string {
  const { r } = w;
  function flow(value: unknown, at?: string): string {
    if (Array.isArray(value))
      return w.brackets(
        '[]',
        value.map((item) => flow(item)),
        at,
      );
    if (isData(value))
      return w.brackets(
        '{}',
        Object.entries(value).map(([k, v]) => `${k}: ${flow(v)}`),
        at,
      );
    if (typeof value === 'boolean') return r.pick(value ? ['true', 'yes', 'On'] : ['false', 'no']);
    if (typeof value === 'number') return value > 0 && r.chance(0.3) ? `0${value.toString(8)}` : `${value}`;
    const text = value as string;
    if (/^[ax/][\w/. -]*$|^written/.test(text) && r.chance(0.7)) return text;
    return /[\n\t]/.test(text) || r.chance(0.5) ? JSON.stringify(text) : `'${text.replaceAll("'", "''")}'`;
  }
  const isList = Array.isArray(collection);
  const members = Object.entries(collection as Data).map(([key, value]) => {
    const lead =
      w.gap(indent) + indent + (isList ? '-' : `${r.pick([key, key, `"${key}"`])}${r.pick(['', '', ' '])}:`);
    const inner = indent + r.pick(['  ', '  ', '    ']);
    const anchor = r.chance(0.05) ? ' &unused' : '';
    if (typeof value === 'string' && value.startsWith('one') && r.chance(0.8))
      return `${lead} |${value.endsWith('\n') ? '' : '-'}${w.end()}${value.trimEnd().replace(/^(?=.)/gm, inner)}\n`;
    if (typeof value !== 'object' || Object.keys(value as Data).length === 0 || r.chance(0.3))
      return `${lead}${anchor}${r.pick([' ', ' ', ' ', '   ', `\n${inner}`])}${flow(value, inner)}${w.end()}`;
    if (isList && r.chance(0.7))
      return `${lead} ${yaml(w, value, `${indent}  `).replace(/^(\s*#.*\n|\s)*/, '')}`;
    return (
      lead +
      anchor +
      w.end() +
      yaml(w, value, Array.isArray(value) && !isList && r.chance(0.5) ? indent : inner)
    );
  });
  return members.join('');
}

function ini(w: Writer, sections: Data): string {
  const later: string[] = [];
  const line = (key: string, text: string) =>
    `${w.gap()}${w.space()}${key}${w.space()}=${w.space()}${w.r.chance(0.5) ? text.replace(' ', w.r.pick(['\\\n', '\\\n; within\n'])) : text}${w.space()}\n`;
  const parts = Object.entries(sections).map(([name, keys]) => {
    const lines = Object.entries(keys as Data).flatMap(([k, v]) =>
      ([v].flat() as string[]).map((text) => line(k, text)),
    );
    if (w.r.chance(0.3)) later.push(`[${name}]\n${lines.splice(w.r.int(0, lines.length)).join('')}`);
    return `${w.gap()}[${name}]${w.space()}\n${lines.join('')}`;
  });
  return [...parts, ...later].join('');
}

function flat(w: Writer, map: Data, line: (key: string, text: string) => string): string {
  const shadowed = Object.keys(map)
    .filter(() => w.r.chance(0.15))
    .map((key) => [key, 'shadowed']);
  return [...shadowed, ...Object.entries(map)]
    .map(([k, v]) => w.gap() + w.space() + line(k as string, v as string))
    .join('');
}

function envLine(w: Writer, key: string, text: string): string {
  const forms = [
    `"${text.replace(/["\\$`]/g, '\\$&').replaceAll('\n', '\0')}"`,
    `'${text.replaceAll("'", `'\\''`).replaceAll('\n', '\0')}'`,
  ];
  if (!/[\n\t ]/.test(text)) forms.push(text.replace(/[^\w/.é😀-]/gu, '\\$&'));
  return `${w.r.pick(['', '', 'export '])}${key}=${w.r.pick(forms)}${w.end()}`;
}

const WRITERS: Record<EditFormat, (w: Writer, value: Data) => string> = {
  toml: (w, value) => toml(w, value),
  yaml: (w, value) => w.r.pick(['', '', '---\n']) + (yaml(w, value) || '{}\n'),
  json: (w, value) => w.gap() + json(w, value) + w.end(),
  ini,
  keyvalue: (w, value) => flat(w, value, (k, v) => `${k}${w.space()}=${w.space()}${v}${w.space()}\n`),
  env: (w, value) => flat(w, value, (k, v) => envLine(w, k, v)),
};

/** The value as a file, perhaps with CRLF, a byte order mark or no final newline. */
export function written(r: Random, format: EditFormat, value: Data): string {
  const w = new Writer(r, format === 'json' ? '//' : '#');
  let text = WRITERS[format](w, value) + w.gap();
  if (r.chance(0.25) && !/two\n$/.test(text)) text = text.replace(/\n$/, '');
  if (r.chance(0.25)) text = text.replaceAll('\n', '\r\n');
  // NUL stood for a newline within a value, which stays one in a file with CRLF.
  return (r.chance(0.15) ? '\ufeff' : '') + text.replaceAll('\0', '\n');
}

export function sample(r: Random, format: EditFormat): { text: string; value: Data } {
  const entries = Object.entries(randomMap(r, format));
  entries.splice(r.int(0, entries.length), 0, ['theirs', format === 'ini' ? { key: THEIRS } : THEIRS]);
  const value = Object.fromEntries(entries);
  return { text: written(r, format, value), value };
}
