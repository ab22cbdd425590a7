/**
 * What the agent keeps of a stream for `kcc inspect`, in state/journal/<stream>/. It may quote the node's own files, so
 * it stays on the node. The agent decides nothing by it, so nothing here is synced.
 *
 *     last           the steps of the last change that ran any
 *     failed         the same, of the last one that failed, and then its failure
 *     overwritten    the files as the last repair of drift found them, and as it left them
 *
 * Each is in JSON Lines, and each line names its format.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { entryAt, ifPresent, readFileOrLink } from '../disk/durable.ts';

const FORMAT = 1;

export interface RanStep {
  at: string;
  /** The bundle that the change was to. Absent for a removal. */
  bundle?: string;
  /** Such as `check`, `restart containerd` or `probe`. */
  step: string;
  /** Whether it ran on the previous files, after a failure. */
  reverting?: boolean;
  /** Why it failed, if it did. */
  failure?: string;
  output?: string;
  /** How many bytes at the start of the output aren't kept. */
  cut?: number;
  /** Whether the output may show a secret. */
  secret?: boolean;
}

export interface RunFailure {
  at: string;
  reason: string;
  message: string;
}

/** What stands at a path. Absent for nothing. */
export interface FileView {
  /** Says what it is, where there are no bytes to show. */
  other?: string;
  base64?: string;
  mode?: number;
  owner?: string;
}

export interface OverwrittenFile {
  at: string;
  path: string;
  found?: FileView;
  restored?: FileView;
  /** Whether the file may hold a secret. */
  secret?: boolean;
}

interface Lines {
  last: RanStep;
  failed: RanStep | RunFailure;
  overwritten: OverwrittenFile;
}

/** It reads no more than `limit` bytes, and follows no symlink. */
export function viewAt(path: string, limit: number): FileView | undefined {
  const stats = entryAt(path);
  if (!stats) return undefined;
  if (stats.isSymbolicLink()) return { other: `a symlink to ${fs.readlinkSync(path)}` };
  if (!stats.isFile()) return { other: stats.isDirectory() ? 'a folder' : 'a special file' };
  const attributes = { mode: stats.mode & 0o7777, owner: `${stats.uid}:${stats.gid}` };
  if (stats.size > limit) return { ...attributes, other: `a file of ${stats.size} bytes, too large to show` };
  return { ...attributes, base64: readFileOrLink(path)?.content.toString('base64') };
}

export class JournalFiles {
  constructor(private readonly folder: string) {}

  write<Name extends keyof Lines>(name: Name, lines: readonly Lines[Name][], flag: 'w' | 'a'): void {
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const text = lines.map((line) => `${JSON.stringify({ format: FORMAT, ...line })}\n`).join('');
    fs.writeFileSync(join(this.folder, name), text, { flag, mode: 0o600 });
  }

  /** Leaves out a line that a crash has torn, or that is in another format. */
  read<Name extends keyof Lines>(name: Name): Lines[Name][] {
    const text = ifPresent(() => fs.readFileSync(join(this.folder, name), 'utf8')) ?? '';
    return text.split('\n').flatMap((line) => {
      try {
        const { format, ...rest } = JSON.parse(line) as { format: unknown };
        return format === FORMAT ? [rest as Lines[Name]] : [];
      } catch {
        return [];
      }
    });
  }

  sizeOf(name: keyof Lines): number {
    return entryAt(join(this.folder, name))?.size ?? 0;
  }

  keepAsFailed(failure: RunFailure): void {
    fs.copyFileSync(join(this.folder, 'last'), join(this.folder, 'failed'));
    this.write('failed', [failure], 'a');
  }

  /** The last failure stays, since a first delivery that fails ends in a removal. */
  clear(): void {
    for (const name of ['last', 'overwritten']) fs.rmSync(join(this.folder, name), { force: true });
    if (this.sizeOf('failed') === 0) fs.rmSync(this.folder, { recursive: true, force: true });
  }
}
