import { bundleBytes, type Bundle, type BundleFile } from '../../api/bundle.ts';
import type { Handling } from '../../api/kinds/handling.ts';
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES } from '../../api/limits.ts';
import { ACTION_KINDS } from '../actions/permissions.ts';

/** What a source throws for a bundle that a later version of kcc made. Fetching it again wouldn't help. */
export class UnsupportedBundleError extends Error {}

const PROBE_KINDS = ['exec', 'http', 'tcp', 'systemd'];

/**
 * Why a bundle can't be applied on any node. A hash shows that a bundle is whole, not who made it, so nothing that
 * reaches the disk or a command line is taken on trust.
 */
export function bundleProblem(bundle: Bundle, stream: string): string | undefined {
  const { files, handling } = bundle;
  if (bundle.stream !== stream) return `it belongs to the stream ${bundle.stream}`;
  if (files.length > MAX_BUNDLE_FILES) return `it has more than ${MAX_BUNDLE_FILES} files`;
  if (bundleBytes(bundle) > MAX_BUNDLE_BYTES) return `its files exceed ${MAX_BUNDLE_BYTES >> 20} MiB`;
  if (new Set(files.map(({ name }) => name)).size < files.length) return 'two of its files have one name';
  for (const file of files) {
    const problem = fileProblem(file);
    if (problem) return `its file ${JSON.stringify(file.name)} ${problem}`;
  }
  return handlingProblem(handling);
}

function fileProblem({ name, path, mode, owner }: BundleFile): string | undefined {
  if (!/^[-\w][-.\w]{0,252}$/.test(name)) return 'has a name that is not allowed';
  if (path !== undefined && !/^\/[^\0]*[^/\0]$/.test(path))
    return 'has a path that is not the absolute path of a file';
  if (mode !== (mode & 0o777)) return 'has a mode beyond 0777, such as set-uid or set-gid';
  const isId = (id: string): boolean => Number(id) < 2 ** 32 - 1;
  if (owner !== undefined && !(/^\d+:\d+$/.test(owner) && owner.split(':').every(isId))) {
    return 'has an owner that is not uid:gid, each below 4294967295';
  }
  return undefined;
}

function handlingProblem({ onChange = [], onRemove = [], health }: Handling): string | undefined {
  const hasOneOf = (step: object, kinds: readonly string[]): boolean =>
    Object.entries(step).filter(([key, value]) => kinds.includes(key) && value).length === 1;
  const known =
    [...onChange, ...onRemove].every((action) => hasOneOf(action, ACTION_KINDS)) &&
    (!health || hasOneOf(health, PROBE_KINDS));
  return known ? undefined : 'it has an action or probe that this agent does not know: upgrade the agent';
}
