/** How a bundle's files are shown. */
import { isUtf8 } from 'node:buffer';
import type { BundleFile } from '../api/bundle.ts';

/** Undefined for a binary file. */
export function textOf({ content }: BundleFile): string | undefined {
  return isUtf8(content) && !content.includes(0) ? content.toString() : undefined;
}

export function modeOf({ mode }: BundleFile): string {
  return mode.toString(8).padStart(4, '0');
}

/** A file as a NodeFileSet would have it. */
export function fileData(file: BundleFile): object {
  const { name, path, owner, content } = file;
  const text = textOf(file);
  const body = text === undefined ? { binary: content.toString('base64') } : { content: text };
  return { name, path, mode: modeOf(file), owner, ...body };
}
