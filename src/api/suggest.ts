import { distance } from 'fastest-levenshtein';

/** The known word that is fewest edits away, if that is fewer than `tooMany`. */
export function nearest(word: string, known: Iterable<string>, tooMany = Infinity): string | undefined {
  const wanted = word.slice(0, 300).toLowerCase();
  let best: string | undefined;
  let fewest = tooMany;
  for (const candidate of known) {
    const edits = distance(wanted, candidate.toLowerCase());
    if (edits < fewest) [best, fewest] = [candidate, edits];
  }
  return best;
}

/** `: did you mean "x"?` when one of the known words is a slip of the keys away, and otherwise nothing. */
export function didYouMean(word: string, known: Iterable<string>): string {
  const best = word.length <= 100 && nearest(word, known, Math.min(3, Math.floor(word.length / 2) + 1));
  return best ? `: did you mean ${JSON.stringify(best)}?` : '';
}

export function requireStream(name: string, known: readonly string[]): void {
  if (known.includes(name)) return;
  const hint = didYouMean(name, known) || (known.length > 0 ? `: there are ${known.join(', ')}` : '');
  throw new Error(`there is no stream ${JSON.stringify(name)}${hint}`);
}
