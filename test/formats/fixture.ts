import { readFileSync } from 'node:fs';

/** The objects of a file in fixtures/, one to a line. */
export function objectsIn(name) {
  const text = readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8');
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}
