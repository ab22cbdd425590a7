import { hash as hashOf } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { configHash } from '../../src/api/go-json.ts';
import {
  CNCS,
  CONFIG_HASH_ANNOTATION,
  KATALYST_GROUP,
  KCC_FINALIZER,
  KCCS,
  NODES,
  TARGET_FINALIZERS,
} from '../../src/api/names.ts';
import { SHARED } from '../support/environment.ts';
import { eventually } from '../support/eventually.ts';
import { CONTROL_PLANE, describeIf, SHARED_FOLDER, useCluster } from '../support/suites.ts';
import { barrier, conditionBecomes, controllerWrites, entryOn, fileOn } from './fleet.ts';

const typeOf = (resource) => ({ group: KATALYST_GROUP, version: 'v1alpha1', resource });
const QOS = {
  ...typeOf(),
  plural: 'adminqosconfigurations',
  kind: 'AdminQoSConfiguration',
  namespaced: true,
};
const STREAM = `${QOS.plural}.${KATALYST_GROUP}`;
const NAMES = ['web-1', 'batch-1', 'batch-2'];
const id = (name) => ({ name, namespace: 'default' });
const threshold = (cpu) => ({
  evictionConfig: { reclaimedResourcesEvictionConfig: { evictionThreshold: { cpu } } },
});
const example = (file) => join(SHARED, 'examples', 'katalyst', file);

describeIf([CONTROL_PLANE, SHARED_FOLDER], "Katalyst's own CRDs and manifests", () => {
  const cluster = useCluster({ crds: 'katalyst' });
  const agents = new Map();
  let controller;
  const configOn = (node) => JSON.parse(fileOn(agents.get(node), STREAM, 'config.json') ?? 'null');
  const cncOf = async (name) => (await cluster.client.get(CNCS, { name }))?.status?.katalystCustomConfigList;
  const cncEntry = (configName, hash) => ({
    configType: typeOf(QOS.plural),
    configName,
    configNamespace: 'default',
    hash,
  });
  const ready = (name) => conditionBecomes(cluster, QOS, id(name), 'Ready', { status: 'True' });
  const start = () => (controller = cluster.startController(['--leader-elect=false']));

  beforeAll(async () => {
    const applied = await cluster.kubectl(['apply', '-f', example('nodes.yaml'), '-f', example('qos.yaml')]);
    expect(applied).toMatchObject({ code: 0 });
    start();
    for (const node of NAMES) agents.set(node, cluster.startAgent(node));
  });

  it('deliver three different files to three agents', async () => {
    await eventually(() =>
      expect(NAMES.map(configOn)).toEqual([
        threshold(5),
        threshold(1.5),
        { evictionConfig: { dryRun: ['*'] } },
      ]),
    );
  });

  it('get their status, hash annotation, finalizers and CustomNodeConfigs', async () => {
    const hash = configHash(threshold(1.5));
    const { metadata, status } = await ready('batch');
    expect(metadata).toMatchObject({
      annotations: { [CONFIG_HASH_ANNOTATION]: hash },
      finalizers: TARGET_FINALIZERS,
    });
    expect(status).toMatchObject({
      currentHash: hash,
      targetNodes: 1,
      canaryNodes: 1,
      updatedTargetNodes: 1,
      updatedNodes: 1,
    });
    const kcc = await conditionBecomes(cluster, KCCS, id('admin-qos'), 'Valid', {
      status: 'True',
      reason: 'Normal',
    });
    expect(kcc.metadata.finalizers).toEqual([KCC_FINALIZER]);
    await eventually(async () => expect(await cncOf('batch-1')).toEqual([cncEntry('batch', hash)]));
    const cnc = await cluster.client.get(CNCS, { name: 'batch-1' });
    expect(cnc.metadata).toMatchObject({
      labels: { pool: 'batch' },
      ownerReferences: [{ kind: 'Node', name: 'batch-1' }],
    });
    expect((await cluster.kubectl(['get', 'ncs', 'batch-1'])).stdout).toMatch(
      /READY +REASON[^]*batch-1 +True +Loaded/,
    );
  });

  it('cost no write when the controller restarts', async () => {
    await Promise.all(['default', 'debug'].map(ready));
    await barrier(cluster);
    await controller.stop();
    const before = controllerWrites(cluster);
    start();
    await barrier(cluster);
    await barrier(cluster);
    expect(controllerWrites(cluster).slice(before.length)).toEqual([]);
  });

  it('follow an edit and a label change', async () => {
    await cluster.client.patch(QOS, id('batch'), { spec: { config: threshold(2) } });
    await eventually(() => expect(configOn('batch-1')).toEqual(threshold(2)));
    await cluster.client.patch(NODES, { name: 'batch-1' }, { metadata: { labels: { pool: null } } });
    await eventually(() => expect(configOn('batch-1')).toEqual(threshold(5)));
    await eventually(async () =>
      expect((await cluster.client.get(CNCS, { name: 'batch-1' })).metadata.labels).toBeUndefined(),
    );
  });

  it('follow an expiry, and the target is deleted', async () => {
    const { metadata } = await cluster.client.get(QOS, id('debug'));
    const lastDuration = `${Date.now() - Date.parse(metadata.creationTimestamp) + 1000}ms`;
    await cluster.client.patch(QOS, id('debug'), { spec: { ephemeralSelector: { lastDuration } } });
    await eventually(() => expect(configOn('batch-2')).toEqual(threshold(2)));
    await eventually(async () => expect(await cluster.client.get(QOS, id('debug'))).toBeUndefined());
  });

  it('keep serving through an invalid edit and a restart, and the KCC lists the target', async () => {
    await cluster.client.patch(QOS, id('batch'), {
      spec: { nodeLabelSelector: 'zone=a', config: threshold(9) },
    });
    await conditionBecomes(cluster, QOS, id('batch'), 'Valid', { status: 'False', reason: 'ValidateFailed' });
    await eventually(async () =>
      expect((await cluster.client.get(KCCS, id('admin-qos'))).status.invalidTargetConfigList).toEqual([
        'default/batch',
      ]),
    );
    await controller.kill();
    start();
    await cluster.client.patch(NODES, { name: 'batch-1' }, { metadata: { labels: { pool: 'batch' } } });
    await eventually(() =>
      expect(['batch-1', 'batch-2'].map(configOn)).toEqual([threshold(2), threshold(2)]),
    );
  });

  it('follow a deletion: a node with no winner loses its file and its entries', async () => {
    await cluster.client.delete(QOS, id('default'));
    await eventually(async () => expect(await cluster.client.get(QOS, id('default'))).toBeUndefined());
    expect(await cncOf('web-1')).toBeUndefined();
    await eventually(async () =>
      expect([configOn('web-1'), await entryOn(cluster, 'web-1', STREAM)]).toEqual([null, undefined]),
    );
  });

  it('leave their files when they are deleted together with their KCC', async () => {
    expect(await cluster.kubectl(['delete', '--ignore-not-found', '-f', example('qos.yaml')])).toMatchObject({
      code: 0,
    });
    await eventually(async () => expect(await cluster.client.list(CNCS)).toEqual([]));
    await barrier(cluster);
    expect((await entryOn(cluster, 'batch-1', STREAM)).remove).toBeUndefined();
    expect(configOn('batch-1')).toEqual(threshold(2));
  });

  it('are taken over in the middle of a canary without moving a node', async () => {
    await controller.stop();
    const names = ['old-1', 'old-2', 'old-3', 'old-4'];
    for (const name of names) await cluster.addNode(name, { pool: name === 'old-4' ? 'odd' : 'batch' });
    for (const name of NAMES) await cluster.client.delete(NODES, { name });
    await cluster.apply(readFileSync(example('qos.yaml'), 'utf8'));
    await cluster.client.patch(QOS, id('batch'), {
      spec: { updateStrategy: { rollingUpdate: { canary: 1 } } },
    });
    await cluster.apply({
      apiVersion: `${KATALYST_GROUP}/v1alpha1`,
      kind: QOS.kind,
      metadata: id('broken'),
      spec: { nodeLabelSelector: 'zone', config: {} },
    });
    const given = [
      cncEntry('batch', 'aaaaaaaaaaaa'),
      cncEntry('batch', 'aaaaaaaaaaaa'),
      cncEntry('batch', configHash(threshold(1.5))),
      cncEntry('broken', 'bbbbbbbbbbbb'),
    ];
    const profiles = [
      { ...cncEntry('spd', 'cccccccccccc'), configType: typeOf('serviceprofiledescriptors') },
    ];
    for (const [i, name] of names.entries()) {
      await cluster.apply({
        apiVersion: `${KATALYST_GROUP}/v1alpha1`,
        kind: CNCS.kind,
        metadata: { name },
        spec: {},
      });
      const status = { katalystCustomConfigList: [given[i]], serviceProfileConfigList: profiles };
      await cluster.client.patch(CNCS, { name }, { status }, { subresource: 'status' });
    }

    start();
    await conditionBecomes(cluster, QOS, id('batch'), 'Ready', { reason: 'RevisionUnknown' });
    await barrier(cluster);
    expect(await Promise.all(names.map(cncOf))).toEqual(given.map((entry) => [entry]));

    await cluster.client.patch(QOS, id('batch'), { spec: { updateStrategy: null } });
    await eventually(async () => expect(await cncOf('old-1')).toEqual([given[2]]));
    expect((await cluster.client.get(CNCS, { name: 'old-1' })).status.serviceProfileConfigList).toEqual(
      profiles,
    );
  });

  it("keep the hash that covers a StrategyGroup's status, and follow that status", async () => {
    await controller.stop();
    const groups = { ...typeOf(), plural: 'strategygroups', kind: 'StrategyGroup', namespaced: false };
    const apiVersion = `${KATALYST_GROUP}/v1alpha1`;
    const group = { apiVersion, kind: groups.kind, metadata: { name: 'all' }, spec: {} };
    await cluster.apply(readFileSync(join(SHARED, 'katalyst', 'strategygroups-crd.yaml'), 'utf8'));
    await cluster.apply([
      { apiVersion, kind: KCCS.kind, metadata: id('groups'), spec: { targetType: typeOf(groups.plural) } },
      group,
    ]);
    const enable = (name) =>
      cluster.client.patch(
        groups,
        group.metadata,
        { status: { enabledStrategies: [{ name }] } },
        { subresource: 'status' },
      );
    const entryFor = (name) => ({
      configType: typeOf(groups.plural),
      configName: 'all',
      configNamespace: '',
      hash: hashOf('sha256', `{"status/enabledStrategies":[{"name":"${name}"}]}`).slice(0, 12),
    });
    const profile = {
      ...cncEntry('old-1', 'dddddddddddd'),
      configType: { ...typeOf('nodeprofiledescriptors'), group: 'node.katalyst.kubewharf.io' },
    };
    await enable('a');
    const given = [...(await cncOf('old-1')), entryFor('a'), profile];
    const status = { katalystCustomConfigList: given };
    await cluster.client.patch(CNCS, { name: 'old-1' }, { status }, { subresource: 'status' });
    const { stdout, stderr } = await cluster.kcc(['validate']);
    expect(stdout + stderr).toContain(
      "kcc won't keep up the entries for nodeprofiledescriptors.node.katalyst.kubewharf.io of 1 node (old-1)",
    );

    start();
    const stream = `${groups.plural}.${KATALYST_GROUP}`;
    await eventually(async () => expect(await cncOf('old-2')).toContainEqual(entryFor('a')));
    expect(await cncOf('old-1')).toEqual(given);
    const { bundle } = await entryOn(cluster, 'old-1', stream);

    await enable('b');
    await eventually(async () => {
      expect(await cncOf('old-1')).toEqual([given[0], entryFor('b'), profile]);
      expect((await cluster.client.get(groups, group.metadata)).status).toMatchObject({
        currentHash: entryFor('b').hash,
        enabledStrategies: [{ name: 'b' }],
      });
    });
    expect((await entryOn(cluster, 'old-1', stream)).bundle).toBe(bundle);
    expect(await cluster.kcc(['diff', '-f', '-'], { input: JSON.stringify(group) })).toMatchObject({
      code: 0,
    });
  });
});
