/** Text in no known format. The file's value is one key, which holds the lines between two marker lines. */
import { getKey } from '../../api/json.ts';
import type { Merger } from '../editor.ts';
import { editorFor } from '../editor-for.ts';
import { atOffset, Refusal } from '../refusal.ts';
import { cut, insert, lineEnd, type Splice } from '../splices.ts';
import type { Parsed, Source } from '../syntax.ts';
import type { Value, ValueMap } from '../value.ts';

const ANY_MARKER = /^[ \t]*# (?:BEGIN|END) kcc /m;

function withNewlines(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

export function blockMerger(owner: string): Merger {
  const [begin, end] = [`# BEGIN kcc ${owner}`, `# END kcc ${owner}`];

  /** Where the two marker lines start, if they are there. */
  function markersOf(text: string): [number, number] | undefined {
    const found: number[] = [];
    for (let at = 0; at < text.length; at = lineEnd(text, at)) {
      const line = text.slice(at, lineEnd(text, at)).trim();
      if (line === [begin, end][found.length]) found.push(at);
      else if (line === begin || line === end)
        throw atOffset(text, at, `"${line}" is repeated or out of order`);
      else if (found.length === 1 && ANY_MARKER.test(line))
        throw atOffset(text, at, `another block's marker comes before "${end}"`);
    }
    const [first, second] = found;
    if (first === undefined) return undefined;
    if (second === undefined) throw atOffset(text, first, `"${begin}" has no "${end}" after it`);
    return [first, second];
  }

  function parse({ text, eol }: Source): Parsed {
    const markers = markersOf(text);
    function splicesTo(value: Value): Splice[] {
      const lines = (getKey(value as ValueMap, begin) as string | undefined)?.replaceAll('\n', eol);
      if (!markers) return [insert(text.length, begin + eol + lines + end + eol)];
      if (lines === undefined) return [cut(markers[0], lineEnd(text, markers[1]))];
      return [{ start: lineEnd(text, markers[0]), end: markers[1], text: lines }];
    }
    const value = markers ? { [begin]: withNewlines(text.slice(lineEnd(text, markers[0]), markers[1])) } : {};
    return { value, splicesTo };
  }

  function reread(text: string): unknown {
    const lines = text.split(/\r?\n/);
    const [first = -1, last] = [begin, end].map((marker) =>
      lines.findIndex((line) => line.trim() === marker),
    );
    return first < 0 ? {} : { [begin]: [...lines.slice(first + 1, last), ''].join('\n') };
  }

  function parseFragment(text: string): Value {
    const marker = text.search(ANY_MARKER);
    if (marker >= 0) throw atOffset(text, marker, "a block can't hold a marker line");
    const lines = withNewlines(text.replace(/^\ufeff/, ''));
    return { [begin]: lines === '' || lines.endsWith('\n') ? lines : `${lines}\n` };
  }

  function conformPath(): never {
    throw new Refusal('a marked block has no keys to append to or remove');
  }

  return editorFor({ parse, reread, parseFragment, conformPath, isMarked: true });
}
