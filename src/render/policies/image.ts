/** Image references: `[registry/]repository[:tag][@digest]`, in the grammar of the OCI distribution tools. */
import type { ImageOverrider } from '../../api/kinds/node-override-policy.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { quoted } from '../../api/wording.ts';

export interface Image {
  registry?: string;
  repository: string;
  tag?: string;
  digest?: string;
}

const MAX_NAME_LENGTH = 255;
const HOST_PART = '[a-zA-Z0-9](?:[-a-zA-Z0-9]*[a-zA-Z0-9])?';
const REGISTRY = new RegExp(`^(?:${HOST_PART}(?:\\.${HOST_PART})*|\\[[a-fA-F0-9:]+\\])(?::\\d+)?$`);
const REPOSITORY = /^[a-z0-9]+(?:(?:[./]|__?|-+)[a-z0-9]+)*$/;
const TAG = /^\w[-\w.]{0,127}$/;
const DIGEST = /^(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})$/;

function cut(text: string, separator: string): [before: string, after?: string] {
  const at = text.indexOf(separator);
  return at < 0 ? [text] : [text.slice(0, at), text.slice(at + 1)];
}

function isRegistry(segment: string): boolean {
  return /[.:]/.test(segment) || segment === 'localhost';
}

function problemOf({ registry, repository, tag, digest }: Image): string | undefined {
  if (formatImage({ registry, repository }).length > MAX_NAME_LENGTH) {
    return `its name is longer than ${MAX_NAME_LENGTH} characters`;
  }
  if (registry !== undefined && !REGISTRY.test(registry))
    return 'its registry is not a host name or host:port';
  if (repository === '') return 'it has no repository';
  if (!REPOSITORY.test(repository))
    return 'a repository is lower-case letters and digits, joined by . _ - or /';
  if (tag !== undefined && !TAG.test(tag)) return 'a tag is 1 to 128 letters, digits, "_", "." and "-"';
  if (digest !== undefined && !DIGEST.test(digest)) return 'a digest is like sha256: and 64 hex digits';
  return undefined;
}

export function parseImage(text: string): Result<Image> {
  const [named, digest] = cut(text, '@');
  const [first, rest] = cut(named, '/');
  const [registry, remainder] = rest !== undefined && isRegistry(first) ? [first, rest] : [undefined, named];
  const [repository, tag] = cut(remainder, ':');
  const image = { registry, repository, tag, digest };
  const problem = problemOf(image);
  return problem === undefined ? ok(image) : fail(`${quoted(text)} is not an image reference: ${problem}`);
}

export function formatImage({ registry, repository, tag, digest }: Image): string {
  const suffix = (tag === undefined ? '' : `:${tag}`) + (digest === undefined ? '' : `@${digest}`);
  return (registry === undefined ? '' : `${registry}/`) + repository + suffix;
}

function withPart(image: Image, { component, operator, value = '' }: ImageOverrider): Image {
  const edit = (part: string | undefined, text: string): string | undefined =>
    ({ add: (part ?? '') + text, replace: text, remove: '' })[operator] || undefined;
  if (component === 'Registry') return { ...image, registry: edit(image.registry, value) };
  if (component === 'Repository') return { ...image, repository: edit(image.repository, value) ?? '' };
  const [tag, digest] = cut(value, '@');
  // A digest outranks the tag when the image is pulled, so the old one would make a new tag moot.
  const kept = { add: digest ?? image.digest, replace: digest, remove: undefined }[operator];
  return { ...image, tag: edit(image.tag, tag), digest: kept };
}

export function overrideImage(text: string, overrider: ImageOverrider): Result<string> {
  const image = parseImage(text);
  if (!image.ok) return image;
  const next = withPart(image.value, overrider);
  // A registry may bring a path with it, as in mirror.example.com/k8s.
  if (next.registry !== undefined && !isRegistry(cut(next.registry, '/')[0])) {
    return fail(`${quoted(next.registry)} is not a registry: one holds "." or ":", or is localhost`);
  }
  const result = formatImage(next);
  const reread = parseImage(result);
  if (!reread.ok) return reread;
  // Such a value as "app:v2" for a repository would read back as another part.
  const { tag, digest } = reread.value;
  if (tag === next.tag && digest === next.digest) return ok(result);
  return fail(`${quoted(overrider.value ?? '')} is more than a ${overrider.component.toLowerCase()}`);
}
