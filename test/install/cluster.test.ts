/** The shipped manifests on a real API server. The tests share it, and run in order. */
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import * as names from '../../src/api/names.ts';
import { typedTargetManifests } from '../../src/install/typed-target.ts';
import { criticalPodsQuota } from '../../src/install/workloads.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import { LeaderElection } from '../../src/kube/leader-election.ts';
import { runProgram } from '../support/cli.ts';
import { REPO } from '../support/environment.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, describeIf, programPath, useCluster } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';

const OURS = 'nodeconfig.dev/v1alpha1';
const NS = 'kcc-system';
const FLAGS = ['--image', 'example.com/kcc:1', '--bind-namespace', 'edge', '--allow-action', 'signal'];
const PROXIES = {
  group: 'example.com',
  version: 'v1alpha1',
  kind: 'Proxy',
  plural: 'proxies',
  namespaced: true,
};
/** As on GKE, a pod of a critical priority needs a quota that covers it. */
const LIMITED_PRIORITIES = {
  apiVersion: 'apiserver.config.k8s.io/v1',
  kind: 'AdmissionConfiguration',
  plugins: [
    {
      name: 'ResourceQuota',
      configuration: {
        apiVersion: 'apiserver.config.k8s.io/v1',
        kind: 'ResourceQuotaConfiguration',
        limitedResources: [
          {
            resource: 'pods',
            matchScopes: [
              {
                scopeName: 'PriorityClass',
                operator: 'In',
                values: ['system-node-critical', 'system-cluster-critical'],
              },
            ],
          },
        ],
      },
    },
  ],
};
const forbidden = (text) => ({ code: 403, message: expect.stringContaining(text) });

describeCluster('the install on an API server', () => {
  const admission = join(tempDir({ admission: JSON.stringify(LIMITED_PRIORITIES) }), 'admission');
  const cluster = useCluster({
    crds: 'none',
    users: { dev: [], lead: [] },
    apiServerArgs: [`--admission-control-config-file=${admission}`],
  });

  async function kubectl(args, input?) {
    const { code, stdout, stderr } = await cluster.kubectl(args, { input });
    expect(code, stderr).toBe(0);
    return stdout + stderr;
  }
  const install = async (...flags) =>
    kubectl(['apply', '-f', '-'], (await cluster.kcc(['manifests', ...FLAGS, ...flags])).stdout);
  const namespace = (name) => cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  const asAccount = async (name, pod?) =>
    connect({
      kubeconfig: await cluster.kubeconfigWith({ token: await cluster.serviceAccountToken(NS, name, pod) }),
    });

  async function may(account, request) {
    const [verb, type, namespace, name] = request.split(' ');
    const [, resource, group, subresource] = /^([^./]+)\.?([^/]*)\/?(.*)$/.exec(type);
    const spec = {
      user: `system:serviceaccount:${NS}:${account}`,
      resourceAttributes: { verb, group, resource, subresource, namespace, name },
    };
    return (
      await cluster.client.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', {
        body: { spec },
      })
    ).status.allowed;
  }

  beforeAll(async () => {
    await namespace('edge');
    await kubectl(['apply', '-k', join(REPO, 'daemonset')]);
    await install();
  });

  it('takes crds/ as plain files too', async () => {
    expect(await kubectl(['apply', '--dry-run=server', '-f', join(REPO, 'crds')])).toContain('nodefilesets');
  });

  it.each(['deployment/kcc-controller', 'daemonset/kcc-agent'])(
    'has the quota that the pods of %s need',
    async (workload) => {
      const { spec } = JSON.parse(await kubectl(['get', workload, '-n', NS, '-o', 'json'])).spec.template;
      const create = (namespace) =>
        cluster.client.request('POST', `/api/v1/namespaces/${namespace}/pods`, {
          dryRun: true,
          body: { metadata: { name: 'critical' }, spec },
        });
      await expect(create('default')).rejects.toThrow('insufficient quota to match these scopes');
      expect(await create(NS)).toMatchObject({
        spec: { priorityClassName: expect.stringMatching(/-critical$/) },
      });
    },
  );

  it("runs the controller within Pod Security's restricted level", async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'strict', labels } });
    await cluster.apply(criticalPodsQuota('strict'));
    const { spec } = JSON.parse(
      await kubectl(['get', 'deployment', 'kcc-controller', '-n', NS, '-o', 'json']),
    ).spec.template;
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'controller', namespace: 'strict' },
      spec,
    };
    await expect(cluster.client.create(names.PODS, pod, { dryRun: true })).resolves.toMatchObject({
      kind: 'Pod',
    });
  });

  it('marks a new object as not yet seen, so that Flux waits for the controller', async () => {
    const stream = { apiVersion: OURS, kind: 'ConfigStream', metadata: { name: 'new' } };
    const { status } = await cluster.client.create(names.CONFIG_STREAMS, stream, { dryRun: true });
    expect(status).toEqual({ observedGeneration: -1 });
  });

  describe('RBAC', () => {
    it.each([
      ['watch nodes', true],
      ['patch nodes', false],
      ['get secrets kcc-system', false],
      ['list secrets edge', false],
      ['patch nodeconfigstates.nodeconfig.dev', true],
      ['patch nodeconfigstates.nodeconfig.dev/status', false],
      ['create nodefilesets.nodeconfig.dev', false],
      ['patch adminqosconfigurations.config.katalyst.kubewharf.io/status edge', true],
      ['update leases.coordination.k8s.io kcc-system kcc-controller', true],
      ['update leases.coordination.k8s.io kcc-system other', false],
      ['create configmaps edge', false],
      ['patch daemonsets.apps edge', true],
      ['create pods/eviction edge', true],
      ['get namespaces edge edge', true],
      ['patch daemonsets.apps default', false],
      ['patch daemonsets.apps kcc-system', false],
      ['create pods edge', false],
      ['create pods kcc-verify', false],
      ['get leases.coordination.k8s.io kube-node-lease a', true],
      ['watch leases.coordination.k8s.io kube-node-lease', false],
    ])('lets the controller %s: %s', async (request, allowed) => {
      expect(await may('kcc-controller', request)).toBe(allowed);
    });

    it.each([
      ['get controllerrevisions.apps kcc-system', true],
      ['create controllerrevisions.apps kcc-system', false],
      ['get controllerrevisions.apps edge', false],
      ['get configmaps kcc-system', false],
      ['get nodefilesets.nodeconfig.dev', false],
      ['get nodes', false],
    ])('lets an agent %s: %s', async (request, allowed) => {
      expect(await may('kcc-agent', request)).toBe(allowed);
    });

    it('lets the controller patch nodes once it has a startup taint', async () => {
      await install('--startup-taint', 'example.com/new');
      await eventually(() => may('kcc-controller', 'patch nodes'));
    });
  });

  describe("an agent's token", () => {
    let agent;
    const report = (client, name) =>
      client.patch(
        names.NODE_CONFIG_STATES,
        { name },
        { status: { agent: { version: '1' } }, spec: { streams: [{ name: 's', remove: true }] } },
        { subresource: 'status' },
      );

    beforeAll(async () => {
      await cluster.addNode('n1');
      await cluster.apply([
        ...['n1', 'n2'].map((name) => ({ apiVersion: OURS, kind: 'NodeConfigState', metadata: { name } })),
        {
          apiVersion: 'v1',
          kind: 'Pod',
          metadata: { name: 'agent-n1', namespace: NS },
          spec: {
            nodeName: 'n1',
            serviceAccountName: 'kcc-agent',
            containers: [{ name: 'agent', image: 'kcc' }],
          },
        },
      ]);
      agent = await asAccount('kcc-agent', 'agent-n1');
      return () =>
        cluster.client.delete(names.PODS, { name: 'agent-n1', namespace: NS }, { gracePeriodSeconds: 0 });
    });

    it("can't write another node's status", async () => {
      // The server takes a moment to load a new policy.
      await eventually(() =>
        expect(report(agent, 'n2')).rejects.toMatchObject(forbidden('the agent of n1 may write only')),
      );
    });

    it("writes its own node's status, and no spec along with it", async () => {
      const state = await report(agent, 'n1');
      expect(state.status).toEqual({ agent: { version: '1' } });
      expect(state.spec).toBeUndefined();
    });

    it.each(['n1', 'n2'])("can't write the spec of %s, or delete it", async (name) => {
      await expect(
        agent.patch(names.NODE_CONFIG_STATES, { name }, { spec: { streams: [] } }),
      ).rejects.toMatchObject({ code: 403 });
      await expect(agent.delete(names.NODE_CONFIG_STATES, { name })).rejects.toMatchObject({ code: 403 });
    });

    it('writes nothing when it is bound to no pod', async () => {
      await expect(report(await asAccount('kcc-agent'), 'n1')).rejects.toMatchObject(
        forbidden("its pod's own token"),
      );
    });
  });

  describe("a binding's author", () => {
    let dev, lead;
    const binding = (name, application, namespace = 'edge') => ({
      apiVersion: OURS,
      kind: 'ConfigBinding',
      metadata: { name, namespace },
      spec: {
        application: { apiVersion: 'apps/v1', kind: 'DaemonSet', ...application },
        binding: { stream: 'proxy' },
      },
    });
    const bind = (client, application) =>
      client.create(names.CONFIG_BINDINGS, binding('try', application), { dryRun: true });
    const grant = (user, namespace, ...rules) =>
      cluster.apply([
        {
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'Role',
          metadata: { name: user, namespace },
          rules: [{ apiGroups: ['nodeconfig.dev'], resources: ['configbindings'], verbs: ['*'] }, ...rules],
        },
        {
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'RoleBinding',
          metadata: { name: user, namespace },
          roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: user },
          subjects: [{ kind: 'User', name: user }],
        },
      ]);

    beforeAll(async () => {
      await grant('dev', 'edge', {
        apiGroups: ['apps'],
        resources: ['daemonsets'],
        resourceNames: ['mine'],
        verbs: ['patch'],
      });
      await grant('lead', 'edge', {
        apiGroups: ['', 'apps', 'example.com'],
        resources: ['daemonsets', 'replicationcontrollers', 'proxies', 'sandboxes'],
        verbs: ['patch'],
      });
      [dev, lead] = await Promise.all(
        ['dev', 'lead'].map(async (user) => connect({ kubeconfig: await cluster.kubeconfigFor(user) })),
      );
      await eventually(() => bind(lead, { name: 'any' }));
    });

    it('may bind a workload that they may patch, and no other', async () => {
      await eventually(() =>
        expect(bind(dev, { name: 'theirs' })).rejects.toMatchObject(
          forbidden('DaemonSet theirs, which you may not patch'),
        ),
      );
      await expect(bind(dev, { kind: 'Deployment', name: 'mine' })).rejects.toMatchObject(
        forbidden('Deployment mine'),
      );
      await expect(bind(dev, { name: 'mine' })).resolves.toBeDefined();
    });

    it('needs the right over the whole kind to bind by selector', async () => {
      await expect(bind(dev, { selector: {} })).rejects.toMatchObject(forbidden('by selector'));
      await expect(bind(lead, { selector: {} })).resolves.toBeDefined();
    });

    it.each([
      ['v1', 'ReplicationController'],
      ['example.com/v1', 'Proxy'],
      ['example.com/v1', 'Sandbox'],
    ])('is checked against the resource of %s %s', async (apiVersion, kind) => {
      await expect(bind(lead, { apiVersion, kind, name: 'mine' })).resolves.toBeDefined();
      await expect(bind(dev, { apiVersion, kind, name: 'mine' })).rejects.toMatchObject(forbidden(kind));
    });

    it("can't edit, redirect or delete the binding of another's workload, but can label it", async () => {
      const { metadata } = await lead.create(names.CONFIG_BINDINGS, binding('theirs', { name: 'theirs' }));
      const edit = (change) => dev.patch(names.CONFIG_BINDINGS, metadata, change);
      await expect(edit({ spec: { mountPath: '/etc' } })).rejects.toMatchObject(forbidden('theirs'));
      await expect(edit({ spec: { application: { name: 'mine' } } })).rejects.toMatchObject(
        forbidden('theirs'),
      );
      await expect(dev.delete(names.CONFIG_BINDINGS, metadata)).rejects.toMatchObject(forbidden('theirs'));
      await expect(edit({ metadata: { labels: { a: 'b' } } })).resolves.toBeDefined();
      await lead.delete(names.CONFIG_BINDINGS, metadata);
    });

    it('needs no right over workloads to empty a namespace that is being deleted', async () => {
      const [{ metadata }] = await cluster.apply(binding('left', { name: 'theirs' }, 'going'));
      await grant('dev', 'going');
      await cluster.client.delete(names.NAMESPACES, { name: 'going' });
      await eventually(() => dev.request('DELETE', `/apis/${OURS}/namespaces/going/configbindings`));
      expect(await cluster.client.get(names.CONFIG_BINDINGS, metadata)).toBeUndefined();
    });
  });

  describe('kcc uninstall', () => {
    const proxy = (name, namespace, ...more) => ({
      apiVersion: 'example.com/v1alpha1',
      kind: 'Proxy',
      metadata: { name, namespace, finalizers: [...names.TARGET_FINALIZERS, ...more] },
      spec: { config: {} },
    });
    const uninstall = (...flags) => cluster.kcc(['uninstall', ...flags]);
    const finalizersOf = async (resource, name, namespace?) =>
      (await cluster.client.get(resource, { name, namespace })).metadata.finalizers;
    const installed = () =>
      kubectl([
        'get',
        '-A',
        '-o',
        'name',
        '-l',
        'nodeconfig.dev/component',
        'deploy,ds,pdb,sa,role,rolebinding,clusterrole,clusterrolebinding,validatingadmissionpolicy,validatingadmissionpolicybinding',
      ]);

    beforeAll(async () => {
      // No KCC names the type of these targets.
      const [crd, , kcc] = typedTargetManifests({ kind: 'Proxy', group: 'example.com', namespace: NS }).value;
      const other = { ...kcc.spec, targetType: { ...kcc.spec.targetType, resource: 'others' } };
      await cluster.apply([
        crd,
        {
          ...kcc,
          metadata: { name: 'other', namespace: NS, finalizers: [names.KCC_FINALIZER] },
          spec: other,
        },
        proxy('kept', 'edge', 'example.com/theirs'),
        proxy('stuck', 'stuck'),
        {
          apiVersion: OURS,
          kind: 'ConfigStream',
          metadata: { name: 's', finalizers: [names.STREAM_FINALIZER] },
        },
      ]);
      // What the namespace controller would do.
      await cluster.client.delete(names.NAMESPACES, { name: 'stuck' });
      await cluster.client.delete(PROXIES, { name: 'stuck', namespace: 'stuck' });
    });

    it('writes nothing in a dry run, and says what it would', async () => {
      const { code, stdout } = await uninstall('--dry-run');
      expect(code).toBe(0);
      expect(stdout).toContain('Proxy/stuck/stuck released (dry run)');
      expect(stdout).toContain('Deployment/kcc-system/kcc-controller deleted (dry run)');
      expect(cluster.writes('kcc/')).toEqual([]);
    });

    it('refuses a namespace other than that of the install', async () => {
      expect(await uninstall('-n', 'edge')).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('pass -n kcc-system'),
      });
      expect(cluster.writes('kcc/')).toEqual([]);
    });

    it('releases nothing while a controller renews the lease', async () => {
      const leader = new LeaderElection(cluster.client, {
        name: 'kcc-controller',
        namespace: NS,
      });
      await leader.acquire();
      const result = await uninstall('--timeout', '1s');
      await leader.release();
      expect(result).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(`${leader.identity} still holds the lease`),
      });
      expect(await finalizersOf(names.CONFIG_STREAMS, 's')).toEqual([names.STREAM_FINALIZER]);
    });

    it('frees a namespace of targets after the controller was removed', async () => {
      expect(await cluster.client.list(PROXIES, { namespace: 'stuck' })).toHaveLength(1);
      const { code, stdout, stderr } = await uninstall();
      expect(code, stderr).toBe(0);
      expect(stdout).toContain('Namespace/kcc-system kept: it holds KatalystCustomConfig/kcc-system/other');
      expect(await cluster.client.list(PROXIES, { namespace: 'stuck' })).toEqual([]);
    });

    it("has removed the install, and left Katalyst's objects and others' finalizers", async () => {
      expect(await installed()).toBe('');
      const groups = (await cluster.client.list(names.CRDS)).map(({ spec }) => spec.group);
      expect(groups.sort()).toEqual([names.KATALYST_GROUP, names.KATALYST_GROUP, 'example.com']);
      expect(await finalizersOf(names.KCCS, 'other', NS)).toBeUndefined();
      expect(await finalizersOf(PROXIES, 'kept', 'edge')).toEqual(['example.com/theirs']);
    });

    it('names an object that it may not release, releases the others, and exits 1', async () => {
      await cluster.apply([proxy('locked', 'edge'), proxy('open', 'edge')]);
      const guard = [{ rule: "self.metadata.name != 'locked'", message: 'locked by its CRD' }];
      const path = '/spec/versions/0/schema/openAPIV3Schema/x-kubernetes-validations';
      const editCrd = (op) =>
        cluster.client.patch(names.CRDS, { name: 'proxies.example.com' }, [{ op, path, value: guard }], {
          type: 'json',
        });
      const touch = () =>
        cluster.client.patch(
          PROXIES,
          { name: 'locked', namespace: 'edge' },
          { metadata: { labels: { a: 'b' } } },
          { dryRun: true },
        );
      await editCrd('add');
      await eventually(() => expect(touch()).rejects.toMatchObject({ code: 422 }));

      expect(await uninstall()).toMatchObject({
        code: 1,
        stdout: expect.stringContaining('Proxy/edge/open released'),
        stderr: expect.stringMatching(/can't release Proxy\/edge\/locked: .*locked by its CRD/),
      });
      await editCrd('remove');
      await eventually(touch);
      expect(await uninstall()).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('Proxy/edge/locked released'),
      });
    });

    it('deletes the namespace once it is empty, and then has nothing to do', async () => {
      await cluster.client.delete(names.KCCS, { name: 'other', namespace: NS });
      expect(await uninstall()).toMatchObject({ code: 0, stdout: 'Namespace/kcc-system deleted\n' });
      expect(await uninstall()).toMatchObject({
        code: 0,
        stdout: '',
        stderr: expect.stringContaining('Nothing'),
      });
    });
  });

  describeIf('helm', 'a Helm release', () => {
    async function helm(...args) {
      const env = { KUBECONFIG: cluster.kubeconfig, HOME: cluster.dir };
      const { code, stderr } = await runProgram(programPath('helm'), [...args, '-n', 'ops'], { env });
      expect(code, stderr).toBe(0);
    }

    it('installs beside CRDs of Katalyst, and is removed by kcc uninstall and then helm uninstall', async () => {
      await helm('install', 'kcc', join(REPO, 'chart'), '--create-namespace', '--set=skipKatalystCrds=true');
      const { code, stdout } = await cluster.kcc(['uninstall', '-n', 'ops']);
      expect(code).toBe(0);
      expect(stdout).toContain('DaemonSet/ops/kcc-agent deleted');
      expect(stdout).toContain('CustomResourceDefinition/nodefilesets.nodeconfig.dev deleted');
      expect(stdout).not.toContain('Namespace/ops');
      await helm('uninstall', 'kcc');
    });
  });
});
