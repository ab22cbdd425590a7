import { makeBundle, type Bundle, type BundleFile, type Merge } from '../../src/api/bundle.ts';
import type { Handling } from '../../src/api/kinds/handling.ts';

export type Files = Record<string, string | (Partial<Omit<BundleFile, 'content'>> & { content: string })>;

export function bundleOf(files: Files, handling: Handling = {}, stream = 'app'): Bundle {
  const list = Object.entries(files).map(([name, file]) => {
    const { content, ...settings } = typeof file === 'string' ? { content: file } : file;
    return { name, mode: 0o644, inPlace: false, ...settings, content: Buffer.from(content) };
  });
  return makeBundle(stream, list, handling);
}

/** One file, `app.conf`, that also goes to `/etc/app.conf`. */
export function placedBundle(content: string, handling: Handling = {}, stream = 'app'): Bundle {
  return bundleOf({ 'app.conf': { content, path: '/etc/app.conf' } }, handling, stream);
}

export function sh(script: string, ...args: string[]) {
  return { command: ['sh', '-c', script, 'sh', ...args] };
}

/** Passes unless the live `app.conf` says "bad". Its one probe decides. */
export const UNLESS_BAD = { exec: sh('! grep bad "$KCC_DIR/app.conf"'), timeout: '0' };

export const CLEARED = { clearance: { since: '2001-01-01T00:00:00Z', grantedAt: '2001-01-01T00:00:01Z' } };

/** A fragment of TOML for `/etc/app.conf`, with no mode of its own. */
export function fragment(content: string, merge: Partial<Merge> = {}, more: Partial<BundleFile> = {}) {
  return { path: '/etc/app.conf', defaultMode: true, merge: { format: 'toml', ...merge }, ...more, content };
}

export function mergedBundle(content: string, handling: Handling = {}, stream = 'app'): Bundle {
  return bundleOf({ 'app.conf': fragment(content) }, handling, stream);
}
