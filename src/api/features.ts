/**
 * What a bundle may need of an agent. Agents ignore fields that they don't know, so each field that changes what a node
 * does is a feature: agents list theirs in their status, and no node is given a bundle that needs another.
 */
import type { Bundle } from './bundle.ts';

type Contents = Pick<Bundle, 'files' | 'handling'>;

const actionsOf = ({ handling }: Contents): NonNullable<Contents['handling']['onChange']> => [
  ...(handling.onChange ?? []),
  ...(handling.onRemove ?? []),
];

/** Each feature, and whether a bundle uses it. */
const IS_USED = new Map<string, (bundle: Contents) => boolean>([
  ['onRemove', ({ handling }) => handling.onRemove !== undefined],
  ['signal.hostOnly', (bundle) => actionsOf(bundle).some(({ signal }) => signal?.hostOnly)],
  ['systemd.enable', (bundle) => actionsOf(bundle).some(({ systemd }) => systemd?.enable)],
]);

/** The features of this version's agent. */
export const FEATURES = [...IS_USED.keys()];

export function needsOf(bundle: Contents): string[] {
  return [...IS_USED].filter(([, isUsed]) => isUsed(bundle)).map(([feature]) => feature);
}
