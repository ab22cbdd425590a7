import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/names.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import { Informer } from '../../src/kube/informer.ts';
import { ensureNamespace } from '../../src/kube/namespace.ts';

/** A client that closes when the test ends. */
export async function clientOf(options) {
  const client = await connect(options);
  onTestFinished(() => client.close());
  return client;
}

export async function proxiedClient(cluster, options = {}) {
  const proxy = await cluster.proxy();
  return { proxy, client: await clientOf({ kubeconfig: proxy.kubeconfig, ...options }) };
}

/** ConfigMaps that hold one value, in a namespace of their own. */
export async function valuesIn(cluster) {
  const namespace = `t-${randomUUID()}`;
  await ensureNamespace(cluster.client, namespace);
  const object = (name, value, metadata = {}) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace, ...metadata },
    data: { value: String(value) },
  });
  return {
    namespace,
    object,
    key: (name) => `${namespace}/${name}`,
    create: (name, value, metadata?) => cluster.client.create(CONFIG_MAPS, object(name, value, metadata)),
    set: (name, value) =>
      cluster.client.patch(CONFIG_MAPS, { name, namespace }, { data: { value: String(value) } }),
    delete: (name) => cluster.client.delete(CONFIG_MAPS, { name, namespace }),
    /** An informer of the values, with every change that it has told of as `name=value`. */
    follow(client, options = {}) {
      const changes = [];
      const informer = new Informer(client, CONFIG_MAPS, {
        namespace,
        transform: (raw) => raw.data.value,
        onChange: (key, _, next) => changes.push(`${key.split('/')[1]}=${next}`),
        ...options,
      }).start();
      onTestFinished(() => informer.stop());
      return { informer, changes };
    },
  };
}
