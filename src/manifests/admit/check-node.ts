/** Checks the fields of a Node that kcc reads, and leaves the rest as they are. */
import type { StructuralSchema } from '../../api/crd.ts';
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import { quote } from '../../api/json-text.ts';
import { parseQuantity } from '../../api/values/quantity.ts';
import { checkShape, type Checked } from '../../schema/check/check.ts';
import { asResource } from '../../schema/fields.ts';
import { ANY_OBJECT, each, listOf, mapOf, object, TEXT } from '../../schema/shapes.ts';

const open = (properties: StructuralSchema['properties']): StructuralSchema => ({
  ...ANY_OBJECT,
  properties,
});
const records = (fields: string): StructuralSchema => listOf(open(each(fields, TEXT)));

const NODE = asResource(
  object({
    spec: open({ providerID: TEXT, taints: records('key value effect') }),
    status: open({
      addresses: records('type address'),
      conditions: records('type status'),
      capacity: mapOf({}),
      nodeInfo: open({}),
    }),
  }),
);

export function checkNode(given: JsonObject): Checked {
  const { value, problems } = checkShape(given, NODE);
  const { status } = value as JsonObject;
  const capacity = isJsonObject(status) ? status.capacity : undefined;
  for (const [name, amount] of Object.entries(isJsonObject(capacity) ? capacity : {})) {
    const quantity = parseQuantity(typeof amount === 'string' ? amount.trim() : quote(amount));
    if (!quantity.ok) problems.push({ path: ['status', 'capacity', name], message: quantity.error });
  }
  return { value, problems, warnings: [] };
}
