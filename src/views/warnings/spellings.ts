/** Numbers and booleans that reach a file otherwise than they were typed. */
import type { Spelling } from '../../manifests/manifest.ts';
import type { Format } from '../../render/formats/formats.ts';

/** Where a value ends up. */
export interface Destination {
  format: Format;
  /** It has an `apiVersion`, so its reader takes YAML as kubectl does. */
  isManifest?: boolean;
  /** For a field of parsed content: whether the value replaces a float, and so is written as one. */
  replacesFloat?: () => boolean;
}

/** The formats in which every value is text. */
const TEXT_FORMATS: Format[] = ['keyvalue', 'ini', 'env'];

/** Why the value won't mean what was typed, and the way out. Nothing, if it will. */
export function spellingWarning(
  { path, text, value }: Spelling,
  { format, isManifest, replacesFloat }: Destination,
): string | undefined {
  const becomes = `${text} is written as ${value}`;
  const asText = `write "${text}" in quotes`;
  const isText = TEXT_FORMATS.includes(format);
  if (typeof value === 'boolean') {
    const isPlain = isText ? false : /^(true|false)$/i.test(text) || isManifest;
    return isPlain ? undefined : `${becomes}: ${asText} if it is text, or else write ${value}`;
  }
  const digits = text.replace(/^\+|_/g, '');
  if (/^-?0\d+$/.test(digits) && String(value) !== digits.replace(/^(-?)0+(?=\d)/, '$1')) {
    const isSame = format === 'yaml' || isManifest;
    return isSame
      ? undefined
      : `${becomes}, since a leading 0 means octal: ${asText} if it is text, or else write ${value}`;
  }
  const inContent = replacesFloat
    ? "write it in the file's content instead"
    : 'write the file as content, with parse: true';
  const exactly = isText ? asText : inContent;
  if (/^-?(\d+|0x[\da-f]+)$/i.test(digits) && typeof value === 'number' && !Number.isSafeInteger(value))
    return `${becomes}, since data holds integers only up to 9223372036854775807: ${exactly}`;
  if (/^-?0[xob]/i.test(digits) || digits === String(value)) return undefined;
  if (isText || /version$|tag$/i.test(String(path.at(-1)))) return `${becomes}: ${asText}`;
  const losesPoint = format === 'toml' && /[.e]/i.test(digits) && /^-?\d+$/.test(String(value));
  return losesPoint && !replacesFloat?.()
    ? `${becomes}, which a program that wants a float refuses: ${exactly}`
    : undefined;
}
