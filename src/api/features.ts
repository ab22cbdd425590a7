/**
 * What a bundle may need of an agent. Agents ignore fields that they don't know, so each field that changes what a node
 * does is a feature: agents list theirs in their status, and no node is given a bundle that needs another.
 */
import type { Bundle } from './bundle.ts';
import type { NodeConfigStateStatus } from './kinds/node-config-state.ts';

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
  ['merge', ({ files }) => files.some(({ merge }) => merge)],
  ['secret', ({ files }) => files.some(({ secret }) => secret)],
  ['absent', ({ files }) => files.some(({ absent }) => absent)],
  ['when', (bundle) => actionsOf(bundle).some(({ when }) => when)],
  ['drain', ({ handling }) => handling.drain !== undefined],
  ['reboot', (bundle) => actionsOf(bundle).some(({ reboot }) => reboot)],
]);

/** The features of this version's agent. `restart` is needed by an entry, and by no bundle. */
export const FEATURES = [...IS_USED.keys(), 'restart'];

export function needsOf(bundle: Contents): string[] {
  return [...IS_USED].filter(([, isUsed]) => isUsed(bundle)).map(([feature]) => feature);
}

/**
 * What a node's agent can do. An agent of version 0.1.0 has no features, but it doesn't know the field either, so after
 * a downgrade the list of its predecessor is still in the status. Every later agent replaces the list.
 */
export function featuresOf(agent: NodeConfigStateStatus['agent']): readonly string[] {
  return agent?.version === '0.1.0' ? [] : (agent?.features ?? []);
}
