/** The stated limits. docs/limits.md lists them for users. */
const MIB = 1024 * 1024;

export const MAX_BUNDLE_BYTES = MIB;
export const MAX_BUNDLE_FILES = 256;
export const MAX_SECRET_BYTES = MIB / 4;
/** Each takes a key in every node's entry. */
export const MAX_SECRET_FILES = 16;
export const MAX_RELEASE_BYTES = 256 * MIB;
export const MAX_NESTING = 100;
/** The largest file whose keys are read or edited. */
export const MAX_EDITED_BYTES = 2 * MIB;
export const MAX_MANIFEST_BYTES = 128 * MIB;
/** How much of a command's output stays on the node, for `kcc inspect`. */
export const MAX_OUTPUT_BYTES = MIB;
/** How many nodes a status names as examples. */
export const MAX_EXAMPLE_NODES = 10;
/** The longest message in a status, in characters. */
const MAX_MESSAGE_LENGTH = 2048;

/**
 * One value can be put in thousands of places, so a small input can stand for gigabytes. Rendering stops once it has
 * written this much, as `weightOf` counts. That is well above any config whose files would fit.
 */
export const MAX_WEIGHT = 16 * MAX_BUNDLE_BYTES;

export const TOO_LARGE = `larger than the limit of ${MAX_BUNDLE_BYTES / MIB} MiB for a node's files in one stream`;
export const TOO_DEEP = `nests deeper than the limit of ${MAX_NESTING} levels`;

/** Cuts text to `length` characters, marking the cut. */
export function clip(text: string, length: number = MAX_MESSAGE_LENGTH): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Like `clip`, but the cut is in the middle, since a failed command's last lines have the cause. */
export function abridge(text: string, length: number = MAX_MESSAGE_LENGTH): string {
  if (text.length <= length) return text;
  const [first = ''] = text.split('\n', 1);
  const head = clip(first, Math.floor(length / 2)).replace(/…$/, '');
  const tail = text.slice(head.length + 1 - length).replace(/^[\udc00-\udfff]/, '');
  const lines = /^.+?\n(.+)/s.exec(tail)?.[1];
  return lines === undefined ? `${head}…${tail}` : `${head}\n…\n${lines}`;
}

/** `a, b and 3 more`, naming at most ten. */
export function listExamples(names: readonly string[], total: number = names.length): string {
  const shown = names.slice(0, MAX_EXAMPLE_NODES);
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}
