/** The forms that Kubernetes allows for names and labels, and what to tell a user whose text has none of them. */
import { quoted } from './wording.ts';

export function isDnsLabel(text: string): boolean {
  return text.length <= 63 && /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(text);
}

export function isDnsSubdomain(text: string): boolean {
  return text.length <= 253 && text.split('.').every((part) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(part));
}

export function isLabelValue(text: string): boolean {
  return text.length <= 63 && /^([a-z0-9]([-\w.]*[a-z0-9])?)?$/i.test(text);
}

/** The form of a label's key, an annotation's key and a finalizer. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf('/');
  const name = text.slice(slash + 1);
  return name !== '' && isLabelValue(name) && (slash < 0 || isDnsSubdomain(text.slice(0, slash)));
}

export function isDns1035Label(text: string): boolean {
  return isDnsLabel(text) && !/^\d/.test(text);
}

/** What the server checks in place of a prefix, which may end in a dash since random characters will follow. */
export function standInFor(prefix: string): string {
  return prefix.replace(/.-$/s, 'a');
}

export const NAME_RULE = 'up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export const MAX_LABEL_VALUE_LENGTH = 63;

export function labelKeyProblem(key: string): string | undefined {
  if (isQualifiedName(key)) return undefined;
  const nameIsRight = isQualifiedName(`prefix/${key.slice(key.indexOf('/') + 1)}`);
  const rule = nameIsRight ? 'the part before "/" must be a lower-case DNS name' : `use ${NAME_RULE}`;
  return `${quoted(key)} is no label key: ${rule}`;
}

export function labelValueProblem(value: string): string | undefined {
  return isLabelValue(value) ? undefined : `${quoted(value)} is no label value: use ${NAME_RULE}`;
}
