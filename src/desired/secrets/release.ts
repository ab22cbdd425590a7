/** Gives a release the versions of its secrets, and says when a release that has some may go to no further node. */
import { describeRef } from '../../api/object.ts';
import { ok } from '../../api/result.ts';
import { describeSecret, keyIdOf, UNKNOWN_VERSION } from '../../api/secret.ts';
import { secretPathsIn } from '../../render/bundle/secrets.ts';
import { held, type Outcome } from '../../render/fault.ts';
import type { Fault, ReleaseContext } from '../../render/release.ts';
import type { AdmittedTarget, Setting } from '../targets/serve.ts';
import { needsGuarding, whyExposed } from './exposure.ts';

/** `context`, with the versions that the secrets of the served revision have now. */
export function withSecrets(
  context: ReleaseContext,
  { target, configHash }: AdmittedTarget,
  { input, memo }: Setting,
): Outcome<ReleaseContext> {
  const revision = input.typed ? undefined : target.revisions.find((one) => one.configHash === configHash);
  const paths = revision ? memo.step(`secrets ${configHash}`, () => secretPathsIn(revision.config())) : [];
  if (paths.length === 0) return ok(context);
  const secrets: ReleaseContext['secrets'] = {};
  for (const path of paths) {
    const state = input.secrets.get(path);
    if (!state.ok) return held(target.ref, 'SecretUnavailable', state.error);
    secrets[path] = { version: state.value.version, bytes: state.value.bytes };
  }
  return ok({ ...context, secrets });
}

function whyUnavailable(path: string, version: string, { input }: Setting): string | undefined {
  const state = input.secrets.get(path);
  if (!state.ok) return state.error;
  const isLost = state.value.version !== UNKNOWN_VERSION && keyIdOf(state.value.version) !== keyIdOf(version);
  return isLost
    ? `its value of ${describeSecret(path)} was encrypted with a key that the controller has lost: ` +
        'put that value in the Secret again, and unpin the target'
    : undefined;
}

/**
 * Asked of the stable release too, and of the selectors that are in force. An invalid target goes on serving its last
 * valid spec, and one that never was valid leaves its nodes to weaker targets, so invalidity alone guards no secret.
 */
export function secretFault(
  { secrets }: ReleaseContext,
  { target: { ref }, offer: { placement } }: AdmittedTarget,
  setting: Setting,
): Fault | undefined {
  if (!secrets) return undefined;
  const { input, openTargets } = setting;
  const holder = { ref, placement };
  for (const [path, { version }] of Object.entries(secrets)) {
    const unavailable = whyUnavailable(path, version, setting);
    if (unavailable !== undefined) return held(ref, 'SecretUnavailable', unavailable).fault;
    for (const by of needsGuarding(path, input) ? [holder, ...openTargets()] : []) {
      const exposed = whyExposed(path, holder, by);
      if (exposed !== undefined) return held(by.ref, 'SecretExposed', exposed).fault;
    }
  }
  const binding = input.snapshot.mountedBy?.(input.name);
  const way = 'give the secret a stream of its own, or delete the binding';
  return (
    binding && held(ref, 'SecretExposed', `${describeRef(binding)} mounts the stream in pods: ${way}`).fault
  );
}
