import { versionsIn } from '../../api/secret.ts';
import { refersToSecret } from '../../desired/secrets/exposure.ts';
import { storedStream } from '../../desired/stream-input.ts';
import { FILE_SET_TYPE } from '../../resolve/kccs.ts';
import type { Caches } from '../watch/caches.ts';
import type { TypeWatches } from '../watch/target-types.ts';

/** Whether one of the stream's targets has a secret file, or some node may still have one. */
export function hasSecret(stream: string, types: TypeWatches, { bundles }: Caches): boolean {
  return (
    refersToSecret(stream, types.targetsOf(FILE_SET_TYPE)) ||
    [...bundles.values()].some((bundle) => storedStream(bundle) === stream && versionsIn(bundle).length > 0)
  );
}
