/** How two things that stand at one path differ, as a unified diff. */
import { bodyOf, hunks } from './diff/bundle-change.ts';

/** What stands at the path: a file, or something else, which `other` names. */
interface Side {
  other?: string;
  base64?: string;
  mode?: number;
  owner?: string;
}

/** An absent side is no file. `titles` name the two sides. */
export function fileDifference(
  before: Side | undefined,
  after: Side | undefined,
  titles: [string, string],
): string {
  const textOf = (side?: Side): string =>
    side?.other ? `(${side.other})\n` : bodyOf({ content: Buffer.from(side?.base64 ?? '', 'base64') });
  const modeOf = (side?: Side): string | undefined => side?.mode?.toString(8).padStart(4, '0');
  const attributes = [
    ['mode', modeOf(before), modeOf(after)],
    ['owner', before?.owner, after?.owner],
  ].flatMap(([name, old, next]) => (old && next && old !== next ? `${name} ${old} -> ${next}` : []));
  const changes = hunks(textOf(before), textOf(after));
  const header = [
    `--- ${titles[0]}${before ? '' : ': no file'}`,
    `+++ ${titles[1]}${after ? '' : ': no file'}`,
  ];
  const lines = [...attributes, ...(changes.length > 0 || !before || !after ? [...header, ...changes] : [])];
  return lines.map((line) => `${line}\n`).join('');
}
