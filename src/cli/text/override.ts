/** Writes overrides to the cluster, and ends them. */
import { formatDuration } from '../../api/duration.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import { createdAt, describeRef, refOf, timestamp } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode, isAlreadyExists } from '../../kube/errors.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { expiryOf, readSpec } from '../../resolve/target-spec.ts';
import { diffLines } from './diff.ts';
import { colors, field, oneLine } from './layout.ts';
import { printLines } from './output.ts';
import { typeOf } from '../../fleet/model/target-type.ts';
import type { Checked } from '../../operations/override/check.ts';
import { manifestOf, overrideOf } from '../../operations/override/draft.ts';

function send(client: KubeClient, stream: StreamPlan, draft: Checked): Promise<TargetObject> {
  const { resource } = typeOf(stream);
  const { metadata, spec } = draft.object;
  if (!draft.exists) return client.create(resource, manifestOf(draft), { strict: true });
  // The controller's status writes change the resource version all the time, so the generation is the precondition.
  const patch = [
    { op: 'test', path: '/metadata/uid', value: metadata.uid },
    { op: 'test', path: '/metadata/generation', value: metadata.generation },
    { op: 'replace', path: '/spec', value: spec },
  ];
  return client.patch(resource, metadata, patch, { type: 'json', strict: true });
}

function outcomeText({ node, exists, change, waits }: Checked, object: TargetObject, now: number): string[] {
  const [spec, created] = [readSpec(object.spec ?? {}), createdAt(object) ?? now];
  const expiresAt = spec.ok ? expiryOf(spec.value.placement, created) : now;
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

export async function writeOverrides(
  client: KubeClient,
  stream: StreamPlan,
  drafts: readonly Checked[],
  now: number,
): Promise<void> {
  for (const [i, draft] of drafts.entries()) {
    const stored = await send(client, stream, draft).catch((error: unknown) => {
      const failedTest = hasCode(error, 422) && !error.details?.causes?.length;
      if (!isAlreadyExists(error) && !failedTest) throw error;
      throw new Error(`the override of ${draft.node} changed meanwhile: run this again`, { cause: error });
    });
    printLines([...(i > 0 ? [''] : []), ...outcomeText(draft, stored, now)]);
  }
}

export async function clearOverrides(
  client: KubeClient,
  stream: StreamPlan,
  nodes: readonly string[],
  dryRun = false,
): Promise<void> {
  for (const [node, target] of nodes.map((node) => [node, overrideOf(stream, node)] as const)) {
    if (target && !dryRun) await client.delete(typeOf(stream).resource, target.ref, { uid: target.uid });
    const outcome = target && `${describeRef(target.ref)} deleted${dryRun ? ' (dry run)' : ''}`;
    printLines([oneLine(outcome ?? `${node} has no override in ${stream.name}`)]);
  }
}
