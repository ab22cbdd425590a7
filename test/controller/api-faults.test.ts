/** The API server fails for one object, or loses kcc's CRDs, under a running controller. */
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { CRDS, EVENTS, NODE_CONFIG_STATES, NODE_FILE_SETS } from '../../src/api/names.ts';
import { REPO } from '../support/environment.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { barrier, conditionBecomes, configStream, entryOn, fileOn, fileSet, loaded } from './fleet.ts';

const NODES = ['a', 'b', 'c'];
const admission = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'fault' } };
const rule = {
  apiGroups: ['nodeconfig.dev'],
  apiVersions: ['*'],
  operations: ['UPDATE'],
  resources: ['nodeconfigstates'],
};

/** Each makes the API server answer its code to every write of one node's spec. */
const FAULTS = {
  500: (node) => [
    {
      ...admission,
      kind: 'ValidatingWebhookConfiguration',
      webhooks: [
        {
          name: 'fault.example.com',
          // The Service doesn't exist, so the call fails before any connection is made.
          clientConfig: { service: { namespace: 'default', name: 'missing' } },
          rules: [rule],
          matchConditions: [{ name: 'node', expression: `request.name == '${node}'` }],
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
        },
      ],
    },
  ],
  422: (node) => [
    {
      ...admission,
      kind: 'ValidatingAdmissionPolicy',
      spec: {
        matchConstraints: { resourceRules: [rule] },
        validations: [{ expression: `request.name != '${node}'` }],
      },
    },
    {
      ...admission,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: 'fault', validationActions: ['Deny'] },
    },
  ],
};

describeCluster('faults of the API server', () => {
  const cluster = useCluster();
  const agents = new Map();
  const files = (stream) => NODES.map((node) => fileOn(agents.get(node), stream));
  let controller, first;

  beforeAll(async () => {
    controller = cluster.startController(['--leader-elect=false']);
    for (const node of NODES) {
      await cluster.addNode(node);
      agents.set(node, cluster.startAgent(node));
    }
    await eventually(async () => {
      const states = await cluster.client.list(NODE_CONFIG_STATES);
      expect(states.filter(({ status }) => status?.agent)).toHaveLength(3);
    });
    const before = cluster.writes('kcc-controller').length;
    await cluster.apply([
      configStream('app', { rollout: { maxUnavailable: 1 } }),
      fileSet('app', 'app', 'old'),
    ]);
    await loaded(cluster, 'app');
    const writes = cluster.writes('kcc-controller').slice(before);
    first = writes.find(({ resource, verb }) => resource === 'nodeconfigstates' && verb === 'patch').name;
  });

  it.each([500, 422])(
    'moves the other nodes when the first one gets %i, and that one later',
    async (code) => {
      const [before] = files('app');
      const fault = FAULTS[code](first);
      await cluster.apply(fault);
      await eventually(() =>
        expect(
          cluster.client.patch(NODE_CONFIG_STATES, { name: first }, {}, { dryRun: true }),
        ).rejects.toMatchObject({ code }),
      );
      await cluster.apply(fileSet('app', 'app', `new ${code}`));
      await eventually(() =>
        expect(files('app')).toEqual(NODES.map((node) => (node === first ? before : `new ${code}`))),
      );
      if (code === 422)
        await conditionBecomes(cluster, NODE_FILE_SETS, { name: 'app' }, 'Stalled', {
          reason: 'WriteRefused',
        });

      const other = NODES.find((node) => node !== first);
      await cluster.apply(
        fileSet('debug', 'app', 'debug', { ephemeralSelector: { nodeNames: [other], lastDuration: '1h' } }),
      );
      await eventually(() => expect(fileOn(agents.get(other), 'app')).toBe('debug'));
      await cluster.client.delete(NODE_FILE_SETS, { name: 'debug' });

      await cluster.kubectl(['delete', ...fault.map(({ kind }) => `${kind}/fault`)]);
      await eventually(() => expect(files('app')).toEqual(NODES.map(() => `new ${code}`)));
      await loaded(cluster, 'app');
    },
  );

  it('counts the slot of a write that timed out, since it may yet be made', async () => {
    const held = [];
    const gateway = createServer(async (incoming, outgoing) => {
      const { method, url: path } = incoming;
      const body = await buffer(incoming);
      const headers = { ...incoming.headers, authorization: `Bearer ${cluster.plane.tokens.get('admin')}` };
      const options = {
        host: '127.0.0.1',
        port: cluster.plane.port,
        method,
        path,
        headers,
        rejectUnauthorized: false,
      };
      const forward = (onAnswer) =>
        request(options, onAnswer)
          .on('error', () => outgoing.destroy())
          .end(body);
      if (method === 'PATCH' && path.includes(`/nodeconfigstates/${first}?`)) {
        held.push(() => forward((answer) => answer.resume()));
        return outgoing.writeHead(504).end();
      }
      forward((answer) => {
        outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.pipe(outgoing);
      });
    });
    await once(gateway.listen(0, '127.0.0.1'), 'listening');
    const kubeconfig = join(cluster.dir, 'gateway.json');
    const server = `http://127.0.0.1:${gateway.address().port}`;
    writeFileSync(
      kubeconfig,
      JSON.stringify({
        'current-context': 'x',
        clusters: [{ name: 'x', cluster: { server, 'insecure-skip-tls-verify': true } }],
        users: [{ name: 'x', user: {} }],
        contexts: [{ name: 'x', context: { cluster: 'x', user: 'x' } }],
      }),
    );
    await controller.kill();
    controller = cluster.startController(['--leader-elect=false', '--kubeconfig', kubeconfig]);
    onTestFinished(async () => {
      await controller.kill();
      gateway.close().closeAllConnections();
      controller = cluster.startController(['--leader-elect=false']);
    });

    const before = files('app');
    await cluster.apply(fileSet('app', 'app', 'late'));
    await eventually(async () =>
      expect((await cluster.client.list(EVENTS)).map(({ message }) => message)).toContainEqual(
        expect.stringContaining('answered 504'),
      ),
    );
    await barrier(cluster);
    expect(files('app')).toEqual(before);
    held[0]();
    await eventually(() => expect(files('app')).toEqual(['late', 'late', 'late']));
  });

  it('keeps an expired target that Argo CD tracks by its label', async () => {
    const spec = { ephemeralSelector: { nodeNames: ['a'], lastDuration: '1s' } };
    await cluster.apply(
      fileSet('tracked', 'tracked', '', spec, { labels: { 'app.kubernetes.io/instance': 'fleet' } }),
    );
    await conditionBecomes(cluster, NODE_FILE_SETS, { name: 'tracked' }, 'Ready', { reason: 'Expired' });
    await barrier(cluster);
    expect(
      (await cluster.client.get(NODE_FILE_SETS, { name: 'tracked' })).metadata.deletionTimestamp,
    ).toBeUndefined();
  });

  it('lets kubectl delete the CRDs, and keeps the files, also once the CRDs are back', async () => {
    await cluster.apply([
      fileSet('free', 'free', 'kept'),
      {
        apiVersion: 'config.katalyst.kubewharf.io/v1alpha1',
        kind: 'KatalystCustomConfig',
        metadata: { name: 'sets', namespace: 'default' },
        spec: { targetType: { group: 'nodeconfig.dev', version: 'v1alpha1', resource: 'nodefilesets' } },
      },
    ]);
    await loaded(cluster, 'free');
    const before = [files('app'), files('free')];
    const deleted = await cluster.kubectl(['delete', '--timeout=30s', '-f', join(REPO, 'crds')]);
    expect(deleted.code, deleted.stderr).toBe(0);
    expect(await cluster.client.list(CRDS)).toEqual([]);
    expect([files('app'), files('free')]).toEqual(before);

    await cluster.installCrds();
    await cluster.apply(fileSet('later', 'later', 'x'));
    await eventually(() => expect(files('later')).toEqual(['x', 'x', 'x']));
    await barrier(cluster);
    expect((await entryOn(cluster, 'a', 'app'))?.remove).toBeUndefined();
    expect([files('app'), files('free')]).toEqual(before);
  });
});
