import { deepStrictEqual, equal, ok } from 'node:assert/strict';
import { describe, it } from 'vitest';
import { getKey, setKey } from '../../src/api/json.ts';
import type { Edit, EditFormat, Fragment, Undo } from '../../src/edit/editor.ts';
import { EDITORS } from '../../src/edit/editors.ts';
import { toJson, type KeyPath } from '../../src/edit/value.ts';
import { seededRandom, type Random } from '../support/random.ts';
import { must } from './outcome.ts';
import {
  FORMATS,
  isData,
  randomKey,
  randomValue,
  RUNS,
  sample,
  THEIRS,
  written,
  type Data,
} from './samples.ts';

const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value));
const isSame = (a: unknown, b: unknown) => JSON.stringify(sorted(a)) === JSON.stringify(sorted(b));
const sorted = (value: unknown): unknown =>
  Array.isArray(value)
    ? value.map(sorted)
    : isData(value)
      ? {
          map: Object.keys(value)
            .sort()
            .map((k) => [k, sorted(value[k])]),
        }
      : value;

/** A fragment that fits the value, and what merging it must give. */
function randomMerge(r: Random, format: EditFormat, value: Data): { fragment: Fragment; expected: Data } {
  const [append, remove]: KeyPath[][] = [[], []];
  function change(map: Data, path: string[]): Data {
    const part: Data = {};
    const keys = [
      ...Object.keys(map).filter(() => r.chance(0.5)),
      ...(r.chance(0.6) ? [randomKey(r, format)] : []),
    ];
    for (const key of new Set(keys.filter((key) => key !== 'theirs'))) {
      const [old, at] = [getKey(map, key), [...path, key]];
      const next = randomValue(r, format, at.length);
      if (r.chance(0.2)) {
        remove.push(at);
        delete map[key];
      } else if (isData(old)) setKey(part, key, change(old, at));
      else if (Array.isArray(old) && r.chance(0.5)) {
        const items = [old[old.length - 1] || 'y', 'z'];
        if (format === 'ini') items.shift();
        append.push(at);
        setKey(part, key, items);
        old.push(...items.filter((item) => !old.some((other) => isSame(other, item))));
      } else if (old === undefined || !isData(next))
        for (const side of [map, part]) setKey(side, key, copy(next));
    }
    return part;
  }
  const expected = copy(value);
  return { fragment: { text: written(r, format, change(expected, [])), append, remove }, expected };
}

function pathsOf(value: unknown, path: KeyPath = []): KeyPath[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, member]) => {
    const at = [...path, Array.isArray(value) ? Number(key) : key];
    return [at, ...pathsOf(member, at)];
  });
}

/** Makes a random edit of `value`, and returns it. */
function randomEdit(r: Random, format: EditFormat, value: Data): Edit {
  const path = [...r.pick([[randomKey(r, format)], ...pathsOf(value)])].slice(
    0,
    format === 'ini' ? 2 : undefined,
  );
  const parent = path.slice(0, -1).reduce((it, key) => it[key], value);
  const key = path.at(-1);
  if (r.chance(0.35)) {
    if (Array.isArray(parent)) parent.splice(key, 1);
    else delete parent[key];
    return { op: 'delete', path };
  }
  const old = getKey(parent, key);
  const next =
    Array.isArray(old) && old.length > 0 && r.chance(0.6)
      ? old.toSpliced(
          r.int(0, old.length),
          r.int(0, 1),
          r.pick([r.pick(old), isData(old[0]) ? { n: 1 } : 'n']),
        )
      : randomValue(r, format, path.length);
  setKey(parent, key, copy(next));
  return { op: 'set', path, value: copy(next) };
}

function isSubsequence(part: string, whole: string): boolean {
  let at = 0;
  return part.split('').every((character) => (at = whole.indexOf(character, at) + 1) > 0);
}

describe.each(FORMATS)('%s', (format) => {
  const editor = EDITORS[format];
  const valueOf = (text: string) => copy(toJson(must(editor.read(text))));
  const comment = format === 'json' ? '// theirs' : '# theirs';

  function property(title: string, check: (r: Random, text: string, value: Data, log: unknown[]) => void) {
    it(title, { timeout: RUNS * 400 }, () => {
      for (let seed = 1; seed <= RUNS; seed++) {
        const r = seededRandom(seed);
        const { text, value } = sample(r, format);
        const log: unknown[] = [text];
        try {
          check(r, text, value, log);
        } catch (error) {
          throw new Error(`seed ${seed}:\n${log.map((it) => JSON.stringify(it)).join('\n')}\n${error}`);
        }
      }
    });
  }

  property(
    'a merge changes the intended keys, twice is once, and undo gives the original bytes',
    (r, text, value, log) => {
      deepStrictEqual(valueOf(text), value);
      const { fragment, expected } = randomMerge(r, format, value);
      log.push(fragment);
      const merged = must(editor.merge(text, fragment));
      log.push(merged.text);
      deepStrictEqual(valueOf(merged.text), expected);
      equal(merged.changed.length === 0, isSame(value, expected));
      equal(merged.text.startsWith('\ufeff'), text.startsWith('\ufeff'));
      if (format !== 'env' && text.includes('\r\n'))
        ok(!/(?<!\r)\n/.test(merged.text), 'every line ends in CRLF');
      for (const earlier of [undefined, copy(merged.undo)]) {
        const again = must(editor.merge(merged.text, fragment, earlier));
        deepStrictEqual([again.text, again.changed], [merged.text, []]);
        if (earlier) equal(must(editor.undo(again.text, copy(again.undo))).text, text);
      }
    },
  );

  property('setting one value changes its bytes and no others', (r, text) => {
    const token = new RegExp(`('''\\r?\\n)?['"]?${THEIRS}['"]*`);
    const path = format === 'ini' ? ['theirs', 'key'] : ['theirs'];
    const edited = must(editor.edit(text, [{ op: 'set', path, value: 'mine' }]));
    equal(edited.replace(/['"]?mine['"]?/, '@'), text.replace(token, '@'));
  });

  property(
    'new keys only add bytes, and deleting keys only takes bytes away, but no comment line',
    (r, text, value, log) => {
      const maps = [[], ...pathsOf(value)].filter((path) => isData(path.reduce((it, key) => it[key], value)));
      const parent = r.pick(maps);
      const map = parent.reduce((it, key) => it[key], value);
      const path = [...parent, 'added'];
      if (Object.keys(map).length > 0) {
        const edited = must(
          editor.edit(text, [{ op: 'set', path, value: randomValue(r, format, path.length) }]),
        );
        log.push(path, edited);
        ok(isSubsequence(text, edited), 'the old bytes stay');
      }
      const key = Object.keys(map).find((key) => typeof map[key] !== 'object');
      if (key === undefined || Object.keys(map).length < 2) return;
      const edited = must(editor.edit(text, [{ op: 'delete', path: [...parent, key] }]));
      log.push(key, edited);
      ok(isSubsequence(edited.trimEnd(), text), 'no byte is new');
      deepStrictEqual(edited.match(/note \d+/g), text.match(/note \d+/g));
    },
  );

  property('undo keeps what others wrote meanwhile, and restores the other bytes', (r, text, value, log) => {
    const { fragment } = randomMerge(r, format, value);
    const merged = must(editor.merge(text, fragment));
    // A removed key finds its place by the few characters on one side of it, so the edit is within their value.
    const byOthers = (it: string) =>
      it
        .replace(THEIRS, 'written-anew-by-others')
        .replace(/^\ufeff?/, `$&${comment}${/\r?\n/.exec(text)?.[0] ?? '\n'}`);
    log.push(fragment, merged.text);
    const undone = must(editor.undo(byOthers(merged.text), copy(merged.undo))).text;
    log.push(undone);
    deepStrictEqual(valueOf(undone), valueOf(byOthers(text)));
    equal(undone, byOthers(text));
  });

  property('undo works by key after another tool has rewritten the whole file', (r, text, value, log) => {
    const { fragment, expected } = randomMerge(r, format, value);
    const { undo } = must(editor.merge(text, fragment));
    const extra = { extra: format === 'ini' ? { key: 'x' } : 'x' };
    const rewritten = written(r, format, { ...expected, ...extra });
    log.push(fragment, rewritten);
    const again = must(editor.merge(rewritten, fragment, copy(undo)));
    equal(again.text, rewritten);
    for (const record of [undo, again.undo])
      deepStrictEqual(valueOf(must(editor.undo(rewritten, copy(record))).text), { ...value, ...extra });
  });

  property('each fragment in a series merges as if it were the first', (r, text, value, log) => {
    let current: { text: string; undo?: Undo } = { text };
    for (let i = 0; i < 3; i++) {
      const { fragment, expected } = randomMerge(r, format, value);
      log.push(fragment);
      current = copy(must(editor.merge(current.text, fragment, current.undo)));
      log.push(current.text);
      deepStrictEqual(valueOf(current.text), expected);
    }
    equal(must(editor.undo(current.text, current.undo)).text, text);
  });

  property('edits of any field, list items too, give the intended value', (r, text, value, log) => {
    const edits = Array.from({ length: r.int(1, 4) }, () => randomEdit(r, format, value));
    log.push(edits);
    deepStrictEqual(valueOf(must(editor.edit(text, edits))), value);
  });
});
