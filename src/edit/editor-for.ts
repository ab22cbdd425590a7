/** Makes an editor of a format's syntax. Each operation works out the value that it wants, and then the text. */
import { checkNesting, Draft, keepingFloats } from './draft.ts';
import type { Edit, Editor, Fragment, Merged, Rewritten, Undo } from './editor.ts';
import { ParsedFile } from './file.ts';
import { claimsOf, kindOf, mergeInto, readFragment } from './fragment.ts';
import { atKey, attempt } from './refusal.ts';
import { between, spliced, type Splice } from './splices.ts';
import type { Syntax } from './syntax.ts';
import { changesBetween, revert } from './undo-keys.ts';
import { exactUndo, hunksOf, sha256, undoAmongOthers } from './undo-text.ts';
import { same, valueAt, type KeyPath, type Value } from './value.ts';

/** Where, in the file's value, the document of this kind is. */
function documentPath({ value, hasDocuments }: ParsedFile, kind: string | undefined): KeyPath {
  if (!hasDocuments || !Array.isArray(value)) return [];
  const found = value.flatMap((document, i) => (kindOf(document) === kind ? i : []));
  if (kind !== undefined && found.length === 1) return found;
  const count = found.length === 0 ? 'none has' : `${found.length} have`;
  const cause = kind === undefined ? 'the fragment needs a kind to pick one' : `${count} the fragment's kind`;
  throw atKey(['kind'], `the file has ${value.length} documents, and ${cause}`);
}

function changeAt(value: Value, path: KeyPath, change: (document: Value) => Value): Value {
  const draft = new Draft(value);
  draft.set(path, change(draft.get(path) ?? null));
  return draft.value;
}

function edit(file: ParsedFile, edits: readonly Edit[]): string {
  const { syntax } = file;
  const draft = new Draft(file.value);
  for (const edit of edits) {
    const path = syntax.conformPath?.(edit.path) ?? edit.path;
    checkNesting(path, edit.op === 'set' ? edit.value : null);
    if (edit.op === 'delete') draft.delete(path);
    else draft.set(path, keepingFloats(draft.get(path), edit.value, syntax.hasTypedFloats));
  }
  return file.rewrite(syntax.conform?.(draft.value) ?? draft.value).text;
}

function undo(file: ParsedFile, record: Undo): Rewritten {
  const at = documentPath(file, record.kind);
  const value = changeAt(file.value, at, (document) => revert(file.syntax, document, record.keys));
  const splices = exactUndo(file.text, record) ?? undoAmongOthers(file, value, record);
  return { text: spliced(file.text, splices), changed: file.differences(file.value, value) };
}

/** The merged text, and the way from it back to the text without our keys, if there is one. */
function write(file: ParsedFile, original: Value, merged: Value, earlier?: Undo): [string, Splice[]?] {
  const exact = earlier ? exactUndo(file.text, earlier) : [];
  const goesBack = (path: KeyPath): boolean => same(valueAt(original, path), valueAt(merged, path));
  if (earlier && exact && file.differences(file.value, merged).some(goesBack)) {
    // Starting again from the original gives a dropped key its own bytes and place.
    return write(new ParsedFile(file.syntax, spliced(file.text, exact)), original, merged);
  }
  const { text, splices } = file.rewrite(merged);
  const back = attempt(() => exact ?? undoAmongOthers(file, original, earlier as Undo));
  return back.ok ? [text, between(file.text, splices, back.value)] : [text];
}

function merge(file: ParsedFile, given: Fragment, earlier?: Undo, others: readonly Undo[] = []): Merged {
  const { syntax } = file;
  const fragment = readFragment(syntax, given);
  const at = documentPath(file, fragment.kind);
  const reverted = (next?: typeof fragment): Value =>
    earlier
      ? changeAt(file.value, documentPath(file, earlier.kind), (it) => revert(syntax, it, earlier.keys, next))
      : file.value;
  const original = reverted();
  const merged = changeAt(reverted(fragment), at, (document) => mergeInto(syntax, document, fragment));
  const [text, back] = write(file, original, merged, earlier);
  const sides: [Value, Value] = [valueAt(original, at) ?? null, valueAt(merged, at) ?? null];
  const undo: Undo = {
    version: 1,
    ...(fragment.kind !== undefined && { kind: fragment.kind }),
    keys: changesBetween(syntax, sides, fragment, earlier ? [earlier, ...others] : others),
    sha256: sha256(text),
    ...(back && { hunks: hunksOf(text, back) }),
  };
  return { text, changed: file.differences(file.value, merged), undo };
}

export function editorFor(syntax: Syntax): Editor {
  const open = (text: string): ParsedFile => new ParsedFile(syntax, text);
  return {
    read: (text) => attempt(() => open(text).confirm().value),
    edit: (text, edits) => attempt(() => edit(open(text), edits)),
    merge: (text, fragment, earlier, others) => attempt(() => merge(open(text), fragment, earlier, others)),
    undo: (text, record) => attempt(() => undo(open(text), record)),
    claims: (fragment) => attempt(() => claimsOf(readFragment(syntax, fragment))),
  };
}
