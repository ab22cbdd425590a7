/** Which ConfigBindings a stream serves. */
import { compareUtf8 } from '../api/go-json.ts';
import type { ConfigBinding } from '../api/kinds/config-binding.ts';
import type { ConfigStream } from '../api/kinds/config-stream.ts';
import { keyOf, refOf, type ObjectRef } from '../api/object.ts';

export function mayConsume(namespace: string | undefined, configStream: ConfigStream | undefined): boolean {
  return (
    configStream?.spec?.consumerNamespaces?.some((allowed) => allowed === '*' || allowed === namespace) ??
    false
  );
}

/** Whether a change of the stream restarts the binding's pods. A binding that isn't let in has no say. */
export function restartsOn(
  { metadata, spec }: ConfigBinding,
  stream: string,
  configStream: ConfigStream | undefined,
): boolean {
  const live = !metadata.deletionTimestamp && mayConsume(metadata.namespace, configStream);
  return live && spec.binding.stream === stream && spec.restart !== 'Never';
}

/** A mount stays when its binding is refused later. Version 0.1.0 noted no stream, so there the spec has to tell. */
function hasMounted(
  { metadata, spec, status }: ConfigBinding,
  stream: string,
  configStream: ConfigStream | undefined,
): boolean {
  if (!status?.boundKind) return false;
  if (status.boundStream !== undefined) return status.boundStream === stream;
  return spec.binding.stream === stream && mayConsume(metadata.namespace, configStream);
}

/** The first binding that has mounted the stream in a workload. */
export function mountingBinding(
  bindings: Iterable<ConfigBinding>,
  stream: string,
  configStream: ConfigStream | undefined,
): ObjectRef | undefined {
  return [...bindings]
    .filter((binding) => hasMounted(binding, stream, configStream))
    .map(refOf)
    .sort((a, b) => compareUtf8(keyOf(a), keyOf(b)))[0];
}
