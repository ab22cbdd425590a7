import { InvalidArgumentError } from 'commander';
import { parseActionGrant } from '../../agent/actions/permissions.ts';

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** `-f`. An empty one is what an unset variable gives. */
export function repeatedPath(path: string, earlier?: string[]): string[] {
  if (path === '') throw new InvalidArgumentError('Name a file or a folder.');
  return repeated(path, earlier);
}

/** `--allow-action`. */
export function repeatedGrant(text: string, earlier?: string[]): string[] {
  const grant = parseActionGrant(text);
  if (!grant.ok) throw new InvalidArgumentError(grant.error);
  return repeated(text, earlier);
}
