/** `kcc rollout retry`. A removal belongs to no target, so the stream's ConfigStream takes its retry. */
import { randomUUID } from 'node:crypto';
import { CONFIG_STREAMS, RETRY_ANNOTATION } from '../../api/names.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasFailedRemoval } from '../../rollout/node-state.ts';
import type { Reader } from '../../fleet/reader.ts';
import { oneLine } from '../text/layout.ts';
import { printLines } from '../text/output.ts';
import { annotate, applyEdit } from '../../operations/rollout.ts';
import { findTarget, type TargetFlags } from '../../fleet/find-target.ts';

async function retryRemovals(client: KubeClient, name: string): Promise<void> {
  await client.patch(CONFIG_STREAMS, { name }, annotate(RETRY_ANNOTATION, randomUUID()));
  printLines([oneLine(`${CONFIG_STREAMS.kind}/${name} retried its failed removals`)]);
}

export async function retry(reader: Reader, words: readonly string[], flags: TargetFlags): Promise<void> {
  const { client } = reader;
  const named = /^configstreams?\/(.+)$/i.exec(words.join('/'))?.[1];
  if (named !== undefined) return retryRemovals(client, named);
  const found = await findTarget(reader, words, flags);
  const { target, stream } = found;
  await applyEdit(client, found, {
    patch: annotate(RETRY_ANNOTATION, randomUUID()),
    outcome: 'retried',
    warnings: [target.invalidity && `it is invalid, which no retry mends: ${target.invalidity.message}`],
  });
  if (stream.input.configStream && [...stream.nodes.values()].some(({ state }) => hasFailedRemoval(state)))
    await retryRemovals(client, stream.name);
}
