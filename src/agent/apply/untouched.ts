/** Works out, once for each transaction, which paths of the `when` lists it leaves as they are. */
import type { Bundle } from '../../api/bundle.ts';
import { pathsIn } from '../../api/when.ts';
import type { Editors, Side } from '../../edit/when.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { handlingsIn, isObserving, UNKNOWN_HASH, type Transaction } from '../stream/state.ts';

/** On a removal, a first delivery and its rollback, one side is this, so whatever is set on the other differs. */
const NOTHING: Side = { files: [] };

function sideOf(bundle: Bundle | undefined): Side {
  return bundle && !isObserving(bundle.handling) ? bundle : NOTHING;
}

/** Gives nothing for a stream that has no `when`, and then loads no parser. */
export async function findUntouched(
  stream: LocalStream,
  bundle: Bundle | undefined,
): Promise<Transaction['untouched']> {
  const { loaded, tx, actedHash, unfinished } = stream.state;
  const handlings = [...(bundle ? [bundle.handling] : []), ...handlingsIn(stream.state)];
  const paths = [...new Set(handlings.flatMap(pathsIn))];
  if (paths.length === 0) return undefined;

  const [{ untouchedPaths }, { loadEditor }] = await Promise.all([
    import('../../edit/when.ts'),
    import('../../edit/editor.ts'),
  ]);
  const formats = handlings.flatMap((handling) => handling.formats ?? []);
  const editors: Editors = {};
  for (const { format } of formats) editors[format] ??= await loadEditor(format);
  const sameAs = (side: Side, among: readonly string[]): string[] =>
    untouchedPaths(among, side, sideOf(bundle), editors);

  // Files with no state behind them were kept on purpose, and the programs may have loaded them.
  const inherited = loaded ? undefined : tx ? tx.found?.version : stream.folder.read();
  const sinceLoaded = sameAs(inherited ?? sideOf(loaded?.bundle), inherited ? sameAs(NOTHING, paths) : paths);
  // The programs have the files of the transaction that this one replaces, if it has got as far as its probe.
  const apply = tx?.disturbed ? sameAs(sideOf(tx.bundle), paths) : sinceLoaded;
  const revert = sinceLoaded.filter((path) => apply.includes(path));
  if (actedHash !== UNKNOWN_HASH) return { apply, revert };
  // A change that was left halfway may have given them either of its sides, and a mend by hand anything at all.
  const halfway = tx?.disturbed ? tx : unfinished;
  const certain = revert.filter((path) => halfway?.untouched?.revert.includes(path));
  return { apply: certain, revert: certain };
}
