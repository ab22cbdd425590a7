/**
 * Notices changes to a stream's files, and to its hold file. It takes the kernel's raw events for their folders, which
 * include a chmod and a write that keeps the mtime.
 */
import fs, { type FSWatcher } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf } from '../../api/result.ts';
import { ifPresent } from '../disk/durable.ts';
import { isWithin } from '../disk/host-path.ts';
import type { LocalStream } from './local-stream.ts';

/** An editor's save is several steps, and a repair between them would be undone. */
const SETTLE_MS = 50;

export class DriftWatch {
  /** One per folder, so a new version reopens only its own. */
  private readonly watchers = new Map<string, { identity: string; watcher?: FSWatcher }>();
  private files = new Set<string>();
  private timer?: NodeJS.Timeout;
  private closed = false;

  constructor(
    private readonly stream: LocalStream,
    private readonly onChange: () => void,
  ) {}

  /** Follows the stream's folder and these paths on the node, from now on. */
  follow(paths: Iterable<string>): void {
    const { folder, host, holdPath } = this.stream;
    this.files = new Set([holdPath, ...[...paths].map((path) => host.onHost(path))]);
    const folders = new Set([
      folder.path,
      folder.livePath() ?? folder.path,
      ...[...this.files].map((file) => dirname(file)),
    ]);
    for (const [path, { identity, watcher }] of this.watchers) {
      if (folders.has(path) && identityOf(path) === identity) continue;
      this.watchers.delete(path);
      watcher?.close();
    }
    for (const path of folders) if (!this.watchers.has(path)) this.open(path);
  }

  soon(): void {
    if (this.closed) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.onChange();
    }, SETTLE_MS);
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    for (const { watcher } of this.watchers.values()) watcher?.close();
  }

  private open(folder: string): void {
    const identity = identityOf(folder);
    if (identity === undefined || this.closed) return;
    const whole = isWithin(this.stream.folder.path, folder);
    const onEvent = (_event: string, name: string | null): void => {
      // An event about the folder itself carries the folder's name.
      if (whole || this.files.has(join(folder, `${name}`)) || name === basename(folder)) this.soon();
    };
    const onError = (error: unknown): void =>
      this.stream.log.warn(`cannot watch, so drift waits for --verify-interval: ${messageOf(error)}`);
    try {
      this.watchers.set(folder, { identity, watcher: fs.watch(folder, onEvent).on('error', onError) });
    } catch (error) {
      this.watchers.set(folder, { identity });
      onError(error);
    }
    // For what changed before the watcher was open.
    this.soon();
  }
}

/** A folder that was deleted and made again often gets the same inode number. */
function identityOf(folder: string): string | undefined {
  const stats = ifPresent(() => fs.statSync(folder));
  return stats && `${stats.ino} ${stats.birthtimeMs}`;
}
