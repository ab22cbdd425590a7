/** Regular expressions in Go's syntax, which match in time linear in the text. */
import { RE2JS } from 're2js';
import { quote } from '../json-text.ts';
import { fail, messageOf, ok, type Result } from '../result.ts';

const MAX_PATTERN_LENGTH = 8192;
/** Counted repeats are written out when compiled, so a short pattern can be a large program. */
const MAX_PROGRAM_SIZE = 50_000;
const MAX_CACHED = 256;

const compiled = new Map<string, Result<RE2JS>>();

function compile(pattern: string): Result<RE2JS> {
  const refuse = (why: string): Result<RE2JS> => fail(`the regular expression ${quote(pattern)} ${why}`);
  if (pattern.length > MAX_PATTERN_LENGTH) return refuse(`is longer than ${MAX_PATTERN_LENGTH} characters`);
  try {
    const regex = RE2JS.compile(pattern);
    return regex.programSize() > MAX_PROGRAM_SIZE ? refuse('is too large: use smaller repeats') : ok(regex);
  } catch (error) {
    return refuse(`is not valid RE2: ${messageOf(error).replace('error parsing regexp: ', '')}`);
  }
}

export function compileRegex(pattern: string): Result<RE2JS> {
  let result = compiled.get(pattern);
  if (!result) {
    if (compiled.size >= MAX_CACHED) compiled.clear();
    compiled.set(pattern, (result = compile(pattern)));
  }
  return result;
}

/** The worst case of one search, in the units of CEL's cost. */
export function searchCost(regex: RE2JS, text: string): number {
  return regex.programSize() * (1 + text.length / 40);
}
