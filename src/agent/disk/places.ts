/**
 * What lies beneath the agent's root.
 *
 *     config/<stream>/             the files, for programs to read
 *     loaded/<stream>              the loaded content hash, for `kcc wait`
 *     hold/<stream>                made by a person, to keep the agent off a stream
 *     lock/                        keeps a second agent out
 *     state/                       the agent's own, mode 0700
 *       streams/<stream>           what is loaded, and what is under way
 *       originals/<stream>/        what stood at each path that the stream delivers to
 *       merges/<stream>/           what the keys that the stream has merged held before
 *       folders/                   the node's folders that the agent has made or removed
 *       rescue/<stream>/           the way back that systemd holds during a change
 *       journal/<stream>/          commands' output and overwritten edits, for `kcc inspect`
 *       key                        the node's key pair
 *       stages/<stream>/           merged files that hold a secret, while they are checked
 *       kept-secrets/<stream>      where the stream has left a secret behind
 *       set-aside/                 what the agent no longer uses, but won't destroy
 */
import { join } from 'node:path';

type InState = 'records' | 'originals' | 'merges' | 'folders' | 'rescues' | 'journal' | 'setAside';
type ForSecrets = 'key' | 'stages' | 'keptSecrets';
export type Places = Record<'config' | 'loaded' | 'hold' | 'lock' | 'state' | InState | ForSecrets, string>;

export function placesIn(root: string): Places {
  const state = join(root, 'state');
  return {
    config: join(root, 'config'),
    loaded: join(root, 'loaded'),
    hold: join(root, 'hold'),
    lock: join(root, 'lock'),
    state,
    records: join(state, 'streams'),
    originals: join(state, 'originals'),
    merges: join(state, 'merges'),
    folders: join(state, 'folders'),
    rescues: join(state, 'rescue'),
    journal: join(state, 'journal'),
    key: join(state, 'key'),
    stages: join(state, 'stages'),
    keptSecrets: join(state, 'kept-secrets'),
    setAside: join(state, 'set-aside'),
  };
}

/** A stream's name becomes a file's name, so nothing else may pass for one. */
export function isStreamName(name: string): boolean {
  return /^[a-z0-9][-.a-z0-9]{0,252}$/.test(name);
}
