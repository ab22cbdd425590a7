/** Keeps the controller's master key in a Secret of its namespace. */
import { randomBytes } from 'node:crypto';
import { CONTROLLER, CONTROLLER_KEY, SECRETS, TYPE_LABEL } from '../../api/names.ts';
import { fail, messageOf, ok, type Result } from '../../api/result.ts';
import type { SecretObject } from '../../desired/secrets/read.ts';
import { isForbidden } from '../../kube/errors.ts';
import { KEY_BYTES, MasterKey } from '../../secrets/master-key.ts';
import type { Context } from '../context.ts';

/** The field's name is its format. */
const FIELD = 'key-1';

export function decodeOwnKey({ metadata, data }: SecretObject): Result<MasterKey> {
  const encoded = data?.[FIELD];
  const bytes = Buffer.from(typeof encoded === 'string' ? encoded : '', 'base64');
  if (bytes.length === KEY_BYTES) return ok(new MasterKey(bytes));
  const way = 'restore it, or delete it, which restarts nothing';
  return fail(
    `Secret/${metadata.namespace}/${metadata.name} holds no key that this controller can use: ${way}`,
  );
}

/** An apply names its object in the URL, as a create doesn't. So RBAC can keep the controller to this one Secret. */
function create({ client, options: { namespace } }: Context): Promise<SecretObject> {
  const metadata = { name: CONTROLLER_KEY, namespace, labels: { [TYPE_LABEL]: 'key' } };
  const data = { [FIELD]: randomBytes(KEY_BYTES).toString('base64') };
  const object = { apiVersion: 'v1', kind: SECRETS.kind, metadata, immutable: true, data };
  return client.patch(SECRETS, metadata, object, { type: 'apply', fieldManager: CONTROLLER });
}

/** Makes the key if there is none. */
export async function loadOwnKey(context: Context): Promise<Result<MasterKey>> {
  const id = { name: CONTROLLER_KEY, namespace: context.options.namespace };
  try {
    return decodeOwnKey((await context.client.get<SecretObject>(SECRETS, id)) ?? (await create(context)));
  } catch (error) {
    const cause = isForbidden(error)
      ? 'it lacks the right, which `kcc manifests --secret-namespace` grants'
      : messageOf(error);
    return fail(`the controller can't keep its key in Secret/${id.namespace}/${id.name}: ${cause}`);
  }
}
