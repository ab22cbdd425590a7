/** YAML's syntax, from js-yaml. */
import { parseEvents, YAMLException, type Event } from 'js-yaml';
import { MAX_NESTING } from '../../api/limits.ts';
import {
  paddingFor,
  quoteWordBeforeStop,
  quoteWordsTakenForKeys,
  respace,
  SHALLOW,
  stopOf,
  type Stop,
} from './repairs.ts';
import { lineFinder, SyntaxFault } from './syntax-error.ts';

/** Room for a config at the nesting limit, and for the List, object and `managedFields` around it. */
export const MAX_DOCUMENT_DEPTH = MAX_NESTING + 10;
export const TOO_DEEP = `it is nested more than ${MAX_NESTING} levels deep`;
/** The parser holds about 150 bytes for each key and value. A List of 5,000 Nodes has under 3 million entries. */
const MAX_DOCUMENT_ENTRIES = 6_000_000;
/** How many characters may be parsed again while white space is being mended. */
const MAX_REPARSED = 50_000_000;

/** What pasting and merging leave behind. The parser would stop some lines later, and in other words. */
const STRAY_TEXT: [RegExp, string][] = [
  [/^<{7} /m, 'it has an unresolved merge conflict'],
  [/^```/m, 'remove the Markdown fence'],
  [/^ *\/\//m, 'a comment starts with "#", not "//"'],
  [/^ *\u00a0|^[-\w ]*[-:]\u00a0/m, 'replace the no-break space (U+00A0) with a space'],
];
const LEFT_OPEN = 'not valid YAML: a quote or bracket is not closed, or a comma is missing';

export interface ParsedYaml {
  /** What the events' offsets refer to. It has the lines of the given text. */
  source: string;
  events: Event[];
}

/** An upper bound from punctuation alone, taken before any memory is spent. */
function hasTooManyEntries(text: string): boolean {
  if (text.length <= MAX_DOCUMENT_ENTRIES) return false;
  const entry = /,(?!\s*"[^"\n]{0,400}":)|[[{]|[-:?]\s|":/g;
  let count = 0;
  while (count <= MAX_DOCUMENT_ENTRIES && entry.test(text)) count++;
  return count > MAX_DOCUMENT_ENTRIES;
}

function strayText(text: string, firstLine: number, stop: Stop): SyntaxFault | undefined {
  const lineAt = lineFinder(text, firstLine);
  for (const [pattern, cause] of STRAY_TEXT) {
    const offset = text.search(pattern);
    // Far from where the parser stopped, it is more likely the content of a file.
    const near = offset >= 0 && Math.abs(lineAt(offset) - firstLine - stop.line) <= 2;
    if (near) return new SyntaxFault(lineAt(offset), `not valid YAML: ${cause}`);
  }
  return undefined;
}

function explain(reason: string, line: string): string {
  if (reason.startsWith('nesting exceeded')) return TOO_DEEP;
  if (/^ *\t/.test(line)) return 'not valid YAML: indent with spaces, not tabs';
  if (reason === SHALLOW) return 'indent this line, or close the quote or bracket before it';
  // These two reasons go on to quote the tag, which may be a password.
  if (/^(undeclared tag handle|tag name cannot)/.test(reason))
    return 'not valid YAML: quote a value that starts with "!"';
  return `not valid YAML: ${reason}`;
}

/**
 * kubectl is laxer about white space than YAML 1.2. Above all, it takes the lines inside brackets and quotes at
 * any indentation. Where the parser stops at such space, which means nothing, it is mended and parsed again.
 */
export function parseYamlEvents(text: string, firstLine: number): ParsedYaml {
  if (hasTooManyEntries(text)) {
    throw new SyntaxFault(
      firstLine,
      `it has more than ${MAX_DOCUMENT_ENTRIES} entries: split it into documents`,
    );
  }
  let source = text;
  let padding: string | undefined;
  /** The latest run of lines that were indented. A quote or bracket before it may have been left open. */
  let run = { first: -2, last: -2 };
  for (let reparsed = 0; ; reparsed += source.length) {
    try {
      const events = parseEvents(source, { maxDepth: MAX_DOCUMENT_DEPTH + 2 });
      const quoted = quoteWordsTakenForKeys(source, events);
      if (quoted === undefined) return { source, events };
      source = quoted;
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const stop = stopOf(error, source);
      const { reason, line, lineStart } = stop;
      let mended = respace(source, stop) ?? quoteWordBeforeStop(source, stop);
      if (reason === SHALLOW && line > run.last && !/\S/.test(source.slice(lineStart, stop.position))) {
        mended = source.slice(0, lineStart) + (padding ??= paddingFor(text)) + source.slice(lineStart);
        run = { first: line === run.last + 1 ? run.first : line, last: line };
      }
      if (mended !== undefined && reparsed <= MAX_REPARSED) {
        source = mended;
        continue;
      }
      const fault =
        mended === undefined && line <= run.last + 1
          ? new SyntaxFault(firstLine + Math.max(0, run.first - 1), LEFT_OPEN)
          : new SyntaxFault(firstLine + line, explain(reason, source.slice(lineStart, lineStart + 200)));
      throw strayText(text, firstLine, stop) ?? fault;
    }
  }
}
