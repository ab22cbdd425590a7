/**
 * Reads and writes of single files and folders that survive a power cut, and that ignore the umask.
 *
 * Only fsync, which waits for the disk, goes to the thread pool. The other calls are synchronous: each takes
 * microseconds, while a trip through the pool waits twice for a CPU, and a change makes about a hundred.
 */
import { createHash } from 'node:crypto';
import fs, { type Stats } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import type { BundleFile } from '../../api/bundle.ts';
import { codedError, codeOf } from '../failure.ts';

/** All that the agent cares about in a file. */
export interface FileImage {
  content: Buffer;
  mode: number;
  uid: number;
  gid: number;
  /** It is a symlink, and `content` is its target. Only the original of an `absent` file can be one. */
  link?: true;
}

type Owner = Pick<FileImage, 'uid' | 'gid'>;

/** The largest file that the agent reads, and so the largest original that it saves. */
const MAX_ORIGINAL_BYTES = 64 * 1024 * 1024;

/** Without these, a symlink that someone put in a file's place would be followed, and a FIFO would block. */
const PLAIN = fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;

/** Without an `owner`, the file gets that of `fallback`, or else the agent's user. */
export function imageOf(file: Pick<BundleFile, 'content' | 'mode' | 'owner'>, fallback?: Owner): FileImage {
  const other = fallback ?? { uid: process.geteuid?.() ?? 0, gid: process.getegid?.() ?? 0 };
  const [uid = other.uid, gid = other.gid] = file.owner?.split(':').map(Number) ?? [];
  return { content: file.content, mode: file.mode, uid, gid };
}

export function textImage(text: string, mode = 0o644): FileImage {
  return imageOf({ content: Buffer.from(text), mode });
}

export function sha256(data: string | Buffer): string {
  return createHash('sha256').update(data).digest('hex');
}

export function fileOf(name: string, { content, mode, uid, gid }: FileImage): BundleFile {
  return { name, content, mode, owner: `${uid}:${gid}`, inPlace: false };
}

/** Gives `undefined` where there is nothing at the path. */
export function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** What is at the path itself, even if it is a symlink. */
export function entryAt(path: string): Stats | undefined {
  return ifPresent(() => fs.lstatSync(path, { throwIfNoEntry: false }));
}

export function namesIn(folder: string): string[] {
  return ifPresent(() => fs.readdirSync(folder)) ?? [];
}

/** Like `Promise.all`, but nothing is still writing when it rejects and the cleaning up starts. */
export async function allFinished(writes: readonly Promise<unknown>[]): Promise<void> {
  for (const write of await Promise.allSettled(writes)) if (write.status === 'rejected') throw write.reason;
}

export function readImage(path: string): FileImage | undefined {
  const stats = entryAt(path);
  if (!stats) return undefined;
  if (!stats.isFile()) throw codedError('EISDIR', `${path} is not a regular file`);
  if (stats.size > MAX_ORIGINAL_BYTES)
    throw codedError('EFBIG', `${path} is larger than ${MAX_ORIGINAL_BYTES >> 20} MiB`);
  const content = readPlain(path);
  return content && { content, mode: stats.mode & 0o7777, uid: stats.uid, gid: stats.gid };
}

/** Like `readImage`, but also takes a symlink. */
export function readFileOrLink(path: string): FileImage | undefined {
  const stats = entryAt(path);
  if (!stats?.isSymbolicLink()) return readImage(path);
  return {
    content: fs.readlinkSync(path, 'buffer'),
    mode: 0o644,
    uid: stats.uid,
    gid: stats.gid,
    link: true,
  };
}

export function holds(path: string, { content, mode, uid, gid, link }: FileImage): boolean {
  const stats = entryAt(path);
  if (link) return Boolean(stats?.isSymbolicLink()) && fs.readlinkSync(path, 'buffer').equals(content);
  if (!stats?.isFile() || stats.size !== content.length) return false;
  if ((stats.mode & 0o7777) !== mode || stats.uid !== uid || stats.gid !== gid) return false;
  return readPlain(path)?.equals(content) ?? false;
}

function readPlain(path: string): Buffer | undefined {
  const fd = ifPresent(() => fs.openSync(path, fs.constants.O_RDONLY | PLAIN));
  if (fd === undefined) return undefined;
  try {
    return fs.readFileSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

async function changeAndSync(path: string, how: fs.OpenMode, change?: (fd: number) => void): Promise<void> {
  const fd = fs.openSync(path, how, 0o600);
  try {
    change?.(fd);
    await promisify(fs.fsync)(fd);
  } catch (error) {
    // An error on a descriptor doesn't say which file it is about.
    if (error instanceof Error) error.message += ` '${path}'`;
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

/** The owner comes first, since changing it clears an original's set-uid bit. */
function setAttributes(fd: number, { mode, uid, gid }: FileImage): void {
  const stats = fs.fstatSync(fd);
  if (stats.uid !== uid || stats.gid !== gid) fs.fchownSync(fd, uid, gid);
  fs.fchmodSync(fd, mode);
}

export async function createFile(path: string, image: FileImage): Promise<void> {
  if (image.link) {
    fs.symlinkSync(image.content, path);
    return fs.lchownSync(path, image.uid, image.gid);
  }
  return changeAndSync(path, 'wx', (fd) => {
    fs.writeFileSync(fd, image.content);
    setAttributes(fd, image);
  });
}

/** Keeps the inode. The file is never emptied first, so it keeps its room on a disk that is filling up. */
export function overwriteFile(path: string, image: FileImage): Promise<void> {
  return changeAndSync(path, fs.constants.O_WRONLY | PLAIN, (fd) => {
    // Either side may be a secret, so in between the file is no more open than both.
    const mode = image.mode & fs.fstatSync(fd).mode;
    setAttributes(fd, { ...image, mode });
    fs.writeFileSync(fd, image.content);
    fs.ftruncateSync(fd, image.content.length);
    if (mode !== image.mode) fs.fchmodSync(fd, image.mode);
  });
}

export function syncFolder(path: string): Promise<void> {
  return changeAndSync(path, 'r');
}

/** Makes a folder and its missing parents. Those that are there already stay as they are. */
export async function makeFolder(path: string, mode = 0o755): Promise<void> {
  if (entryAt(path)) return;
  await makeFolder(dirname(path));
  fs.mkdirSync(path, { recursive: true, mode });
  fs.chmodSync(path, mode);
  await syncFolder(dirname(path));
}

/** Makes a folder in `parent` whose name starts with `prefix` and is new, and gives its path. */
export async function makeFreshFolder(parent: string, prefix: string): Promise<string> {
  await makeFolder(parent);
  return fs.mkdtempSync(join(parent, prefix));
}

export async function removeFile(path: string): Promise<void> {
  if (!entryAt(path)) return;
  fs.unlinkSync(path);
  await syncFolder(dirname(path));
}

export function removeTree(path: string): void {
  if (entryAt(path)) fs.rmSync(path, { recursive: true, force: true });
}

/**
 * A name in `folder`, which lies above the path. It is always the same, so a leftover is found again. Patterns such as
 * `*.conf` don't match it.
 */
export function temporaryFor(path: string, folder: string = dirname(path)): string {
  return join(folder, `.kcc-${sha256(relative(folder, path)).slice(0, 16)}.tmp`);
}

export async function replaceFile(
  path: string,
  image: FileImage,
  temporary = temporaryFor(path),
): Promise<void> {
  await removeFile(temporary);
  try {
    await createFile(temporary, image);
    fs.renameSync(temporary, path);
  } catch (error) {
    await removeFile(temporary);
    throw error;
  }
  await syncFolder(dirname(path));
}
