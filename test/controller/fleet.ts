/** What the controller's cluster tests share: manifests, and ways to read what came of them. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { NODE_CONFIG_STATES, NODE_FILE_SETS } from '../../src/api/names.ts';
import { eventually } from '../support/eventually.ts';

const apiVersion = 'nodeconfig.dev/v1alpha1';

export const fileSet = (name, stream, content, spec = {}, metadata = {}) => ({
  apiVersion,
  kind: 'NodeFileSet',
  metadata: { name, ...metadata },
  spec: { stream, config: { files: { 'app.conf': { content } } }, ...spec },
});

export const configStream = (name, spec = {}) => ({
  apiVersion,
  kind: 'ConfigStream',
  metadata: { name },
  spec,
});

/** Applies what `kcc manifests` prints for these flags, and gives a kubeconfig with the controller's rights. */
export async function install(cluster, ...flags) {
  const { stdout } = await cluster.kcc(['manifests', '--image=example.com/kcc:1', ...flags]);
  const applied = await cluster.kubectl(['apply', '--server-side', '-f', '-'], { input: stdout });
  expect(applied.code, applied.stderr).toBe(0);
  return cluster.kubeconfigWith({ token: await cluster.serviceAccountToken('kcc-system', 'kcc-controller') });
}

/** A stream's file on an agent's node, or `undefined`. */
export function fileOn(agent, stream, name = 'app.conf') {
  const path = join(agent.root, 'config', stream, name);
  return existsSync(path) ? readFileSync(path, 'utf8') : undefined;
}

export const conditionOf = (object, type) =>
  object?.status?.conditions?.find((condition) => condition.type === type);

export async function entryOn(cluster, node, stream) {
  const state = await cluster.client.get(NODE_CONFIG_STATES, { name: node });
  return state?.spec?.streams?.find(({ name }) => name === stream);
}

/** Waits for a condition of the object's present generation, and returns the object. */
export function conditionBecomes(cluster, resource, id, type, expected) {
  return eventually(async () => {
    const object = await cluster.client.get(resource, id);
    expect(object.status?.observedGeneration).toBe(object.metadata.generation);
    expect(conditionOf(object, type)).toMatchObject(expected);
    return object;
  });
}

export const loaded = (cluster, name) =>
  conditionBecomes(cluster, NODE_FILE_SETS, { name }, 'Ready', { status: 'True' });

let barriers = 0;

/** Waits until the controller has done what it was going to: a new target has then been through all of its queues. */
export async function barrier(cluster) {
  const name = `barrier-${++barriers}`;
  await cluster.apply(fileSet(name, name, '', { nodeLabelSelector: 'no-such-label' }));
  await loaded(cluster, name);
}

/** The controller's writes, but for its lease and for those that `barrier` causes. */
export function controllerWrites(cluster) {
  const all = cluster.writes('kcc-controller').filter(({ resource }) => resource !== 'leases');
  return all
    .filter(({ name }) => !name?.includes('barrier-'))
    .map(({ verb, resource, name }) => `${verb} ${resource} ${name}`);
}
