/** Puts a node's name into a PromQL query. */

/** A string, a comment, a word, a regex matcher's operator, or any other character but a space. */
const TOKEN = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#.*|\w+|[=!]~|\S/g;
const ESCAPE_OR_VARIABLE = /\\.|\$\(KCC_NODE\)/g;
/** The place of the regular expression among the arguments of `label_replace`. */
const REGEX_ARGUMENT = 4;

/**
 * Replaces `$(KCC_NODE)` inside the query's strings. A Node's name has only letters, digits, `-` and `.`, so it can't
 * end a string. But in a regular expression a dot would match other nodes' names too.
 */
export function withNodeName(query: string, node: string): string {
  const brackets: { opener: string; commas: number }[] = [];
  let previous = '';
  return query.replace(TOKEN, (token) => {
    if (token.startsWith('#')) return token;
    const within = brackets.at(-1);
    const isRegex =
      previous === '=~' ||
      previous === '!~' ||
      (within?.opener === 'label_replace' && within.commas === REGEX_ARGUMENT);
    if (token === '(' || token === '{') brackets.push({ opener: previous, commas: 0 });
    else if (token === ')' || token === '}') brackets.pop();
    else if (token === ',' && within) within.commas++;
    previous = token;
    const name = isRegex ? node.replaceAll('.', '[.]') : node;
    return token.replace(ESCAPE_OR_VARIABLE, (found) => (found.startsWith('$') ? name : found));
  });
}
