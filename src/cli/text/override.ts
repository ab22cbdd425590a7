/** What `kcc override` says of an override that it has written. */
import { formatDuration } from '../../api/duration.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import { createdAt, describeRef, refOf, timestamp } from '../../api/object.ts';
import type { Checked } from '../../operations/override/check.ts';
import { endOf } from '../../operations/override/draft.ts';
import { diffLines } from './diff.ts';
import { colors, field } from './layout.ts';
import { oneLine } from './terminal.ts';

export function outcomeText(
  { node, exists, change, waits }: Checked,
  object: TargetObject,
  now: number,
): string[] {
  const [expiresAt, created] = [endOf(object, now), createdAt(object) ?? now];
  return [
    colors.bold(oneLine(`${describeRef(refOf(object))} ${exists ? 'updated' : 'created'}`)),
    ...field('node', node),
    ...field(
      'expires',
      `${timestamp(expiresAt)}, in ${formatDuration(expiresAt - (exists ? now - (now % 1000) : created))}`,
    ),
    ...(change?.actions ?? []).flatMap((action) => field({ text: 'runs', paint: colors.yellow }, action)),
    ...(waits ? field({ text: 'waits', paint: colors.yellow }, waits) : []),
    ...(change ? diffLines(change.diff) : field('note', 'its files stay as they are')),
  ];
}
