/** Asks for a restart of a stream, or withdraws the request. */
import { randomUUID } from 'node:crypto';
import { CONFIG_STREAMS, RESTART_ANNOTATIONS } from '../api/names.ts';
import type { KubeClient } from '../kube/client.ts';
import type { RestartOptions } from '../views/restart.ts';

/** Without `options`, it withdraws the request. */
export async function requestRestart(
  client: KubeClient,
  name: string,
  options?: RestartOptions,
): Promise<void> {
  const annotations = {
    [RESTART_ANNOTATIONS.token]: options ? randomUUID() : null,
    [RESTART_ANNOTATIONS.nodes]: options?.nodes.length ? [...new Set(options.nodes)].join() : null,
    [RESTART_ANNOTATIONS.ignoresWhen]: options?.ignoreWhen ? 'true' : null,
  };
  await client.patch(CONFIG_STREAMS, { name }, { metadata: { annotations } });
}
