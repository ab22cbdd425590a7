/** `kcc __complete WORD…`, which the shells' scripts call. Whatever goes wrong, it just offers nothing. */
import { homedir } from 'node:os';
import type { Command } from 'commander';
import type { NameKind } from '../../fleet/list-names.ts';
import { printLines } from '../text/output.ts';
import { positionOf, type Position } from './position.ts';

/** The user's terminal is frozen meanwhile. */
const PATIENCE_MS = 5000;
/** What no shell needs quoted. A name comes from a cluster or a file, and goes onto the user's command line. */
const PLAIN = /^[\w./-]+$/;

/** The shell hasn't expanded the words yet. */
function expanded(word: string): string {
  return word.replace(/^(["'])(.*)\1$/, '$2').replace(/^~(?=\/)/, homedir);
}

/** From the files that `-f` names, and otherwise from the cluster. */
async function namesAt({ flags }: Position, kind: NameKind, word: string): Promise<string[]> {
  const { namesInCluster, namesInFiles } = await import('../../fleet/list-names.ts');
  const { withCluster } = await import('../input/open.ts');
  const [files, kubeconfig, context] = ['filename', 'kubeconfig', 'context'].map((flag) =>
    flags.get(flag)?.map(expanded),
  );
  const query = { kind, qualified: word.includes('/') };
  if (files) return files.includes('-') ? [] : namesInFiles(files, query);
  const cluster = { kubeconfig: kubeconfig?.at(-1), context: context?.at(-1) };
  return withCluster(cluster, (reader) => namesInCluster(reader, query));
}

export async function complete(program: Command, words: readonly string[]): Promise<void> {
  setTimeout(() => process.exit(0), PATIENCE_MS).unref();
  const word = words.at(-1) ?? '';
  const position = positionOf(program, words.slice(0, -1), word);
  const { expected, lead } = position;
  if ('files' in expected) return printLines([':files']);
  const names = 'names' in expected ? await namesAt(position, expected.names, word).catch(() => []) : [];
  const candidates =
    'candidates' in expected ? expected.candidates : names.map((value) => ({ value, description: '' }));
  printLines(
    candidates
      .filter(({ value }) => PLAIN.test(value) && (lead + value).startsWith(word))
      .map(({ value, description }) => lead + value + (description ? `\t${description.split('\n')[0]}` : '')),
  );
}
