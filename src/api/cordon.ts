/**
 * kcc's cordon of a Node. The cordon and the annotation that marks it as ours go in one write, so any later controller,
 * and `kcc uninstall`, can tell it from other people's and take it off.
 */
import * as z from 'zod';
import { CONTROLLER, CORDON_ANNOTATION } from './names.ts';
import type { NodeObject } from './node.ts';
import { readAnnotation } from './object.ts';

/** These keep autoscalers from removing the Node, which looks unneeded while it is empty. */
const KEEP_NODE = ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt'];

const mark = z.object({
  format: z.literal(1),
  /** False if someone else had cordoned the Node already. */
  cordoned: z.boolean(),
  /** The earlier value of each annotation that we set, or null if there was none. */
  replaced: z.record(z.string(), z.string().nullable()),
});
type Mark = z.infer<typeof mark>;

/** A mark that we can't read is left alone, like anyone else's cordon. */
export function cordonMarkOf(node: NodeObject): Mark | undefined {
  return readAnnotation(node, CORDON_ANNOTATION, mark);
}

/** The earlier values of the annotations that still have ours. */
function restored({ metadata }: NodeObject, { replaced }: Mark): Record<string, string | null> {
  const ours = Object.entries(replaced).filter(([key]) => metadata.annotations?.[key] === 'true');
  return { ...Object.fromEntries(ours), [CORDON_ANNOTATION]: null };
}

/** The Node's annotations as they are without our cordon, so that a drain changes no template's result. */
export function ownAnnotations(node: NodeObject, found: Mark | undefined): Record<string, string> {
  const { annotations = {} } = node.metadata;
  if (!found) return annotations;
  const all = Object.entries({ ...annotations, ...restored(node, found) });
  return Object.fromEntries(all.filter((pair): pair is [string, string] => pair[1] !== null));
}

/** The merge patch that cordons the Node, unless that is done. It holds only for this version of the Node. */
export function cordonPatch(node: NodeObject): object | undefined {
  const { annotations, resourceVersion } = node.metadata;
  const [found, cordoned] = [cordonMarkOf(node), node.spec?.unschedulable !== true];
  if (found && !cordoned) return undefined;
  const replaced =
    found?.replaced ?? Object.fromEntries(KEEP_NODE.map((key) => [key, annotations?.[key] ?? null]));
  const kept = Object.fromEntries(KEEP_NODE.map((key) => [key, 'true']));
  const marked = JSON.stringify({ format: 1, cordoned, replaced } satisfies Mark);
  return {
    metadata: { resourceVersion, annotations: { ...kept, [CORDON_ANNOTATION]: marked } },
    spec: { unschedulable: true },
  };
}

interface FieldManagers {
  managedFields?: { manager?: string; fieldsV1?: { 'f:spec'?: { 'f:unschedulable'?: object } } }[];
}

/** Whether someone has lifted our cordon and set their own, or has claimed it by a server-side apply. */
function isTakenOver({ metadata }: NodeObject): boolean {
  const { managedFields = [] } = metadata as FieldManagers;
  return managedFields.some(
    ({ manager, fieldsV1 }) => manager !== CONTROLLER && fieldsV1?.['f:spec']?.['f:unschedulable'],
  );
}

/** The merge patch that takes off all that `cordonPatch` added, if there is any. */
export function uncordonPatch(node: NodeObject): object | undefined {
  const found = cordonMarkOf(node);
  if (!found) return undefined;
  const metadata = { resourceVersion: node.metadata.resourceVersion, annotations: restored(node, found) };
  return found.cordoned && !isTakenOver(node) ? { metadata, spec: { unschedulable: null } } : { metadata };
}
