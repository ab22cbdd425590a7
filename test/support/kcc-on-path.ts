import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cliPath } from './environment.ts';
import { tempDir } from './temp-dir.ts';

/** A PATH on which a shell finds the built CLI as `kcc`, and these scripts by their names. */
export function pathWithKcc(scripts: Record<string, string> = {}): string {
  const all = Object.entries({ kcc: `exec '${process.execPath}' '${cliPath()}' "$@"`, ...scripts });
  const dir = tempDir(Object.fromEntries(all.map(([name, body]) => [name, `#!/bin/sh\n${body}\n`])));
  for (const [name] of all) chmodSync(join(dir, name), 0o755);
  return dir + delimiter + process.env.PATH;
}
