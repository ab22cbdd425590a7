/** Reads field paths, such as `files['config.toml'].data.mirrors[0].host`. */
import { MAX_NESTING, TOO_DEEP } from './limits.ts';
import { fail, ok, type Result } from './result.ts';
import { quoted } from './wording.ts';

export type Path = readonly (string | number)[];

/** `.name`, `[0]`, `['any key']`, `["any key"]`, or `[example.com/key]` as KubeVela writes it. */
const STEP =
  /\.([^.[\]'"\s]+)|\[(\d+)\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]|\[(?!-\d+\]|[-*]\])([^[\]'"\s]+)\]/sy;
const MAX_LENGTH = 4096;

export function parseFieldPath(text: string): Result<Path> {
  const refuse = (why: string): Result<Path> => fail(`${quoted(text)} is not a field path: ${why}`);
  if (text === '') return refuse('it is empty');
  if (text.length > MAX_LENGTH) return refuse(`it is longer than ${MAX_LENGTH} characters`);
  const source = /^[.[]/.test(text) ? text : `.${text}`;
  const path: (string | number)[] = [];
  for (let at = 0; at < source.length; at = STEP.lastIndex) {
    STEP.lastIndex = at;
    const match = STEP.exec(source);
    if (!match) {
      const rest = at === 0 ? text : source.slice(at);
      return refuse(`can't read ${quoted(rest)}; write it like files['config.toml'].data.hosts[0]`);
    }
    const [, name, index, single, double, bare] = match;
    if (index !== undefined) path.push(Number(index));
    else path.push(name ?? bare ?? (single ?? double ?? '').replace(/\\(.)/gs, '$1'));
  }
  return path.length > MAX_NESTING ? refuse(`it ${TOO_DEEP}`) : ok(path);
}
