/** A config's secret files. Rendering knows their versions, and never their values. */
import type { BundleFile } from '../../api/bundle.ts';
import { jsonEqual, type JsonObject } from '../../api/json.ts';
import type { SecretRef } from '../../api/kinds/node-file-set.ts';
import { MAX_SECRET_FILES } from '../../api/limits.ts';
import { byIdentity } from '../../api/maps.ts';
import { ok } from '../../api/result.ts';
import { secretPathOf, UNKNOWN_VERSION } from '../../api/secret.ts';
import { describePath } from '../../schema/problem.ts';
import { editorOf } from '../config/blame.ts';
import type { Edit } from '../config/draft.ts';
import { held, type Outcome } from '../fault.ts';
import { filesIn } from '../parse/read.ts';
import type { Release } from '../release.ts';

function secretFilesIn(config: JsonObject): Map<string, JsonObject> {
  return new Map(filesIn(config).filter(([, { secret }]) => secret));
}

/** What a NodeFileSet's config refers to, in order. */
export const secretPathsIn = byIdentity((config: JsonObject): string[] => {
  const paths = [...secretFilesIn(config).values()].map(({ secret }) => secretPathOf(secret as SecretRef));
  return [...new Set(paths)].sort();
});

/** Policies select by labels that a node can set, and other people may write them. So secret files are the target's alone. */
export function checkSecretFiles(
  release: Release,
  config: JsonObject,
  edits: readonly Edit[],
): Outcome<void> {
  if (release.typed) return ok(undefined);
  const [own, final] = [secretFilesIn(release.config), secretFilesIn(config)];
  if (own.size > MAX_SECRET_FILES) {
    const message = `files: ${own.size} secret files are more than the limit of ${MAX_SECRET_FILES}: split the stream`;
    return held(release.target, 'LimitExceeded', message);
  }
  const name = [...own.keys(), ...final.keys()].find((each) => !jsonEqual(own.get(each), final.get(each)));
  if (name === undefined) return ok(undefined);
  const rule =
    'no policy, input or parameter may add, change or remove a secret file: do that in a NodeFileSet';
  const path = ['files', name];
  return held(editorOf(path, edits) ?? release.target, 'FileInvalid', `${describePath(path)}: ${rule}`);
}

export function secretOf(ref: SecretRef, { secrets }: Release): NonNullable<BundleFile['secret']> {
  const from = secretPathOf(ref);
  return { from, ...(secrets?.[from] ?? { version: UNKNOWN_VERSION, bytes: 0 }) };
}
