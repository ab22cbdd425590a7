import { resourceOfCrd, type Crd } from '../../api/crd.ts';
import { NODE_FILE_SETS } from '../../api/names.ts';
import type { Resource } from '../../api/object.ts';
import type { StreamPlan } from '../../plan/types.ts';

/** How a stream's targets are addressed, and a typed stream's CRD. */
export function typeOf({ name, input }: StreamPlan): { resource: Resource; crd?: Crd } {
  if (!input.typed) return { resource: NODE_FILE_SETS };
  const crd = input.snapshot.crds.get(name);
  if (!crd || !input.type) throw new Error(input.kccProblem?.message ?? `there is no CRD ${name}`);
  return { resource: resourceOfCrd(crd, input.type.version), crd };
}
