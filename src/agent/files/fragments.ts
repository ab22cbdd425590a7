/** A bundle's fragments, as the editors of src/edit see them. An editor is loaded only when a fragment needs it. */
import { isUtf8 } from 'node:buffer';
import type { BundleFile, Merge } from '../../api/bundle.ts';
import {
  loadBlockMerger,
  loadEditor,
  type Claim,
  type Edited,
  type Fragment,
  type Merger,
  type Undo,
} from '../../edit/editor.ts';
import { clashOf, keyName, type KeyPath } from '../../edit/value.ts';
import { MergeError } from '../failure.ts';

export type MergedFile = BundleFile & { merge: Merge };

/** A fragment that is in a file, and what it replaced there. */
export interface Merged {
  file: MergedFile;
  undo: Undo;
}

export interface Rewrite {
  text: string;
  /** The names of the keys that change. */
  keys: string[];
  undo?: Undo;
}

export function isMerged(file: BundleFile | undefined): file is MergedFile {
  return file?.merge !== undefined;
}

function fragmentOf({ content, merge }: MergedFile): Fragment {
  return { ...merge, text: content.toString() };
}

/** A bare password in a fragment's place is read as a key, so the keys of a file with a secret go unnamed. */
function namesOf(keys: readonly KeyPath[], { merge }: MergedFile, isSecret: boolean): string[] {
  if (isSecret) return keys.length > 0 ? ['keys that may show a secret'] : [];
  return keys.map((key) => (merge.format === 'block' ? 'its block' : keyName(key)));
}

function errorOf({ error, line }: Edited<unknown> & { ok: false }, isSecret: boolean): string {
  if (!isSecret) return error;
  const place = line === undefined ? 'a key' : `line ${line}`;
  return `${place} is malformed or doesn't fit (the details may show a secret)`;
}

function valueOf<T>(edited: Edited<T>, isSecret: boolean): T {
  if (edited.ok) return edited.value;
  throw new MergeError(errorOf(edited, isSecret));
}

/** The editors of one stream. Every method but `load` takes only files that have been through `load`. */
export class Fragments {
  private readonly mergers = new Map<Merge['format'], Merger>();

  constructor(private readonly stream: string) {}

  async load(files: readonly BundleFile[]): Promise<void> {
    for (const format of new Set(files.filter(isMerged).map(({ merge }) => merge.format)))
      this.mergers.set(
        format,
        await (format === 'block' ? loadBlockMerger(this.stream) : loadEditor(format)),
      );
  }

  /** Why one of these fragments can't be merged on any node. */
  problem(files: readonly BundleFile[]): string | undefined {
    for (const file of files.filter(isMerged)) {
      const name = `its file ${JSON.stringify(file.name)}`;
      if (!isUtf8(file.content)) return `${name} is not UTF-8, so it can't be merged`;
      const claims = this.mergerOf(file).claims(fragmentOf(file));
      if (!claims.ok) return `${name}: ${errorOf(claims, Boolean(file.secret))}`;
    }
    return undefined;
  }

  /**
   * Takes a text from one fragment to another. Either may be missing. `others` are other streams' merges into it.
   * `holdsSecret` says that the text may have a secret that came from none of these.
   */
  rewrite(
    text: string,
    from?: Merged,
    to?: MergedFile,
    others: readonly Merged[] = [],
    holdsSecret = false,
  ): Rewrite {
    const isSecret =
      holdsSecret || [from?.file, to, ...others.map(({ file }) => file)].some((file) => file?.secret);
    if (from && from.file.merge.format !== to?.merge.format) {
      const undone = valueOf(this.mergerOf(from.file).undo(text, from.undo), isSecret);
      const merged = this.rewrite(undone.text, undefined, to, others, isSecret);
      return {
        ...merged,
        keys: [...new Set([...namesOf(undone.changed, from.file, isSecret), ...merged.keys])],
      };
    }
    if (!to) return { text, keys: [] };
    const records = others.map(({ undo }) => undo);
    const { changed, ...merged } = valueOf(
      this.mergerOf(to).merge(text, fragmentOf(to), from?.undo, records),
      isSecret,
    );
    return { ...merged, keys: namesOf(changed, to, isSecret) };
  }

  /** What another stream's fragment for the same file does, if that rules ours out. */
  clash(ours: MergedFile, theirs: MergedFile): string | undefined {
    const { format } = theirs.merge;
    if (format !== ours.merge.format) return `merges ${format === 'block' ? 'a marked block' : format} into`;
    if (!ours.defaultMode && !theirs.defaultMode && ours.mode !== theirs.mode) return 'gives another mode to';
    if (ours.owner && theirs.owner && ours.owner !== theirs.owner) return 'gives another owner to';
    if (format === 'block') return undefined;
    const merger = this.mergerOf(ours);
    const claimsOf = (file: MergedFile): Claim[] =>
      valueOf(merger.claims(fragmentOf(file)), Boolean(file.secret));
    const key = clashOf(claimsOf(ours), claimsOf(theirs));
    return (
      key && `claims ${(ours.secret ?? theirs.secret) ? 'one of the keys of a secret' : keyName(key)} in`
    );
  }

  private mergerOf({ merge }: MergedFile): Merger {
    const merger = this.mergers.get(merge.format);
    if (!merger) throw new Error(`the editor for ${merge.format} is not loaded`);
    return merger;
  }
}
