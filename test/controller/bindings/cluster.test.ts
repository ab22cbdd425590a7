import { beforeAll, describe, expect, it } from 'vitest';
import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { NodeConfigState } from '../../../src/api/kinds/node-config-state.ts';
import { CONFIG_BINDINGS, NAMESPACES, NODE_CONFIG_STATES, NODE_FILE_SETS } from '../../../src/api/names.ts';
import { printManifests } from '../../../src/install/manifest.ts';
import { bindNamespaceRbac } from '../../../src/install/rbac.ts';
import type { Service } from '../../../src/sandbox/service.ts';
import { eventually } from '../../support/eventually.ts';
import { describeCluster, useCluster } from '../../support/suites.ts';
import { binding, configStream, fileSet, podSpec, selfMounted, workload } from '../../bindings/objects.ts';
import { controllerFlags, CRASHING, probed, READY, Tenant, UNREADY } from './tenant.ts';

describeCluster('ConfigBindings', () => {
  const cluster = useCluster();
  const tenant = (name: string) => new Tenant(cluster, name);
  const templateOf = async (t: Tenant, kind = 'DaemonSet', name = 'app') =>
    (await t.get(kind, name)).spec.template.spec;
  const unbind = async (t: Tenant) => {
    await cluster.client.delete(CONFIG_BINDINGS, { name: 'config', namespace: t.name });
    await eventually(async () => (await t.binding()) === undefined);
  };
  let flags: string[];
  let controller: Service;

  beforeAll(async () => {
    flags = await controllerFlags(cluster);
    for (const node of ['a', 'b']) {
      await cluster.addNode(node, { host: node });
      cluster.startAgent(node, ['--allow-action', 'exec']);
    }
    controller = cluster.startController(flags);
  });

  describe.concurrent('projection', () => {
    it('mounts a stream, follows an edit, and leaves only SERVICE_BINDING_ROOT behind', async () => {
      const t = await tenant('mount').open();
      await cluster.apply(workload('DaemonSet', t.name, 'app'));
      const before = await templateOf(t);
      await cluster.apply(binding(t.name));
      await t.bound();
      expect(await templateOf(t)).toMatchObject({
        volumes: [{ hostPath: { path: '/var/lib/kcc/config/mount' } }],
        containers: [{ volumeMounts: [{ mountPath: '/bindings/config', readOnly: true }] }],
      });

      await cluster.apply(binding(t.name, { mountPath: '/etc/envoy' }));
      await t.bound();
      expect((await templateOf(t)).containers[0]!.volumeMounts).toMatchObject([{ mountPath: '/etc/envoy' }]);

      await unbind(t);
      before.containers[0]!.env = [{ name: 'SERVICE_BINDING_ROOT', value: '/bindings' }];
      expect(await templateOf(t)).toEqual(before);
    });

    it('records the stream that is mounted, also while the workload refuses an edit to another source', async () => {
      const t = await tenant('recorded').open();
      const boundStream = async () => (await t.binding()).status.boundStream;
      const secret = (key: string) => binding(t.name, { binding: { name: 'db' }, env: [{ name: 'A', key }] });
      await cluster.apply([workload('DaemonSet', t.name, 'app'), binding(t.name)]);
      await t.bound();
      expect(await boundStream()).toBe(t.name);

      await cluster.apply(secret('no/such/key'));
      await t.bound('Rejected');
      expect([await boundStream(), (await templateOf(t)).volumes]).toMatchObject([
        t.name,
        [{ hostPath: {} }],
      ]);

      await cluster.apply(secret('key'));
      await t.bound();
      expect([await boundStream(), (await templateOf(t)).volumes]).toMatchObject([
        undefined,
        [{ secret: {} }],
      ]);
    });

    it('follows workloads that start or stop matching, and a change of kind', async () => {
      const t = await tenant('selector').open();
      const application = { kind: 'Deployment', selector: { matchLabels: { app: 'app' } } };
      const secret = { binding: { name: 'db' }, env: [{ name: 'DB_USER', key: 'username' }] };
      await cluster.apply(binding(t.name, { application, ...secret }));
      await t.bound('WorkloadNotFound');
      await cluster.apply(workload('Deployment', t.name, 'app'));
      await t.bound();
      expect((await templateOf(t, 'Deployment')).volumes).toMatchObject([{ secret: { secretName: 'db' } }]);

      await cluster.kubectl(['label', '-n', t.name, 'deployment/app', '--overwrite', 'app=other']);
      await t.bound('WorkloadNotFound');
      expect((await templateOf(t, 'Deployment')).containers[0]!.env).toHaveLength(1);
      await cluster.apply(workload('Deployment', t.name, 'app'));
      await t.bound();

      const template = { spec: podSpec({ restartPolicy: 'Never' }) };
      await cluster.apply([
        {
          apiVersion: 'batch/v1',
          kind: 'CronJob',
          metadata: { name: 'app', namespace: t.name },
          spec: { schedule: '@daily', jobTemplate: { spec: { template } } },
        },
        binding(t.name, { application: { apiVersion: 'batch/v1', kind: 'CronJob' }, ...secret }),
      ]);
      await t.bound();
      const { spec } = await t.get('CronJob', 'app', 'batch/v1');
      expect(spec.jobTemplate?.spec.template.spec.containers[0]!.env).toContainEqual({
        name: 'DB_USER',
        valueFrom: { secretKeyRef: { name: 'db', key: 'username' } },
      });
      expect((await templateOf(t, 'Deployment')).volumes).toBeUndefined();
    });

    it.each([[[]], [['--server-side']]])(
      'is left alone by kubectl apply %j of the same manifests',
      async (how) => {
        const t = await tenant(`gitops-${how.length}`).open();
        const spec = selfMounted('/srv');
        Object.assign(spec.containers[0]!, { env: [{ name: 'MODE', value: 'edge' }] });
        const items = [workload('DaemonSet', t.name, 'app', spec), binding(t.name)];
        // For a List, kubectl would wait for the whole OpenAPI v2 document, which is slow to build beside a new CRD.
        const input = printManifests(items);
        const apply = async () =>
          expect(await cluster.kubectl(['apply', ...how, '-f', '-'], { input })).toMatchObject({
            stderr: '',
            code: 0,
          });
        await apply();
        await t.bound();
        const before = await t.get('DaemonSet');
        await apply();
        const after = await t.get('DaemonSet');
        expect(after.spec).toEqual(before.spec);
        expect(after.metadata.generation).toBe(2);
      },
    );

    it('binds a custom kind once its CRD is installed, and keeps the fields that it knows nothing of', async () => {
      const t = await tenant('custom').open();
      const [group, apiVersion, rbac] = ['example.com', 'example.com/v1', 'rbac.authorization.k8s.io'];
      const metadata = { name: 'fleets', namespace: t.name };
      await cluster.apply([
        {
          apiVersion: `${rbac}/v1`,
          kind: 'Role',
          metadata,
          rules: [{ apiGroups: [group], resources: ['fleets'], verbs: ['get', 'list', 'watch', 'patch'] }],
        },
        {
          ...bindNamespaceRbac('kcc-system', t.name),
          metadata,
          roleRef: { apiGroup: rbac, kind: 'Role', name: 'fleets' },
        },
        binding(t.name, { application: { apiVersion, kind: 'Fleet' } }),
      ]);
      await t.bound('KindNotFound');
      const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
      const container = { name: 'main', quota: 2n ** 63n - 1n };
      await cluster.apply([
        {
          apiVersion: 'apiextensions.k8s.io/v1',
          kind: 'CustomResourceDefinition',
          metadata: { name: 'fleets.example.com' },
          spec: {
            group,
            scope: 'Namespaced',
            names: { kind: 'Fleet', plural: 'fleets' },
            versions: [{ name: 'v1', served: true, storage: true, schema }],
          },
        },
        { ...workload('Fleet', t.name, 'app', { containers: [container] }), apiVersion },
      ]);
      await t.bound();
      const { spec } = await t.get('Fleet', 'app', apiVersion);
      expect(spec.template.spec.containers).toMatchObject([
        { ...container, volumeMounts: [{ mountPath: '/bindings/config' }] },
      ]);
    });

    it('stops patching a workload from which the mount keeps being taken', async () => {
      const t = await tenant('contested').open();
      const manifest = workload('DaemonSet', t.name, 'app');
      await cluster.apply([manifest, binding(t.name)]);
      for (let round = 0; round < 3; round++) {
        await eventually(async () => (await templateOf(t)).volumes !== undefined);
        await cluster.kubectl(['replace', '-f', '-'], { input: JSON.stringify(manifest) });
      }
      await t.bound('Contested');
      expect((await templateOf(t)).volumes).toBeUndefined();
    });

    it('names each cause and the way out, and leaves the workload as it was', async () => {
      const t = tenant('causes');
      const shows = async (manifests: object, reason: string, wayOut: string) => {
        await cluster.apply(manifests);
        expect(await t.bound(reason)).toContain(wayOut);
      };
      await shows([workload('DaemonSet', t.name, 'app'), binding(t.name)], 'StreamNotFound', 'create it');
      await shows(configStream(t.name), 'NamespaceNotAllowed', 'consumerNamespaces');
      await shows(
        configStream(t.name, { consumerNamespaces: ['*'] }),
        'Forbidden',
        '--bind-namespace causes',
      );
      const labels = { 'pod-security.kubernetes.io/enforce': 'baseline' };
      await cluster.client.patch(NAMESPACES, { name: t.name }, { metadata: { labels } });
      await shows(bindNamespaceRbac('kcc-system', t.name), 'PodSecurity', 'enforce=privileged');
      await shows(
        binding(t.name, { application: { containers: [0, 'side'] } }),
        'ContainerNotFound',
        'only main',
      );
      await shows(
        binding(t.name, { application: { name: 'ap' } }),
        'WorkloadNotFound',
        'spec.application.name',
      );
      await shows(
        binding(t.name, { application: { kind: 'Daemonset' } }),
        'KindNotFound',
        'spec.application',
      );
      const env = [{ name: 'A', key: 'no/such/key' }];
      await shows(binding(t.name, { binding: { name: 'db' }, env }), 'Rejected', 'secretKeyRef.key');
      expect((await t.get('DaemonSet')).metadata.generation).toBe(1);
    });

    it('keeps a deleted binding that it may not undo, until its namespace goes too', async () => {
      const t = await tenant('going').open();
      await cluster.apply([workload('DaemonSet', t.name, 'app'), binding(t.name)]);
      await t.bound();
      await cluster.kubectl(['delete', '-n', t.name, 'rolebinding', '--all']);
      await cluster.client.delete(CONFIG_BINDINGS, { name: 'config', namespace: t.name });
      expect(await t.bound('Forbidden')).toContain("can't unbind");
      await cluster.client.delete(NAMESPACES, { name: t.name });
      await eventually(async () => (await t.binding()) === undefined);
    });
  });

  describe.concurrent('restarts', () => {
    it.each(['RollingUpdate', 'OnDelete'])("evicts only the changed node's pod under %s", async (type) => {
      const t = tenant(type.toLowerCase());
      const [onA] = await t.run(['a', 'b'], { more: { updateStrategy: { type } } });
      const { generation } = (await t.get('DaemonSet')).metadata;
      await t.write('two', 'a');
      await t.reap(onA!);
      expect(t.file('a')).toBe('two');
      await t.startPod('a', READY);
      await eventually(async () =>
        expect(await t.pendingRestarts('a')).toEqual({ stream: t.name, hash: expect.any(String) }),
      );
      await t.streamShows('Loaded');
      expect(t.removals()).toEqual([`eviction ${onA}`]);
      expect((await t.get('DaemonSet')).metadata.generation).toBe(generation);
    });

    it("keeps the node's slot while a disruption budget refuses, and until the new pod is Ready", async () => {
      const t = tenant('budget');
      const [onA, onB] = await t.run(['a', 'b']);
      await t.allowDisruptions(0);
      await t.write('two', 'a');
      expect(await t.bound('Blocked')).toContain('disruption budget app');
      await t.write('two', 'b');
      expect(await t.streamShows('Blocked')).toContain(onA);

      await t.allowDisruptions(5);
      await t.reap(onA!);
      const next = await t.startPod('a', UNREADY);
      await t.bound();
      expect(await t.streamShows('RollingOut')).toContain('1 moving, 1 waiting');
      expect(t.file('b')).toBe('one');
      const { stdout } = await cluster.kcc(['explain', 'a', '--stream', t.name]);
      expect(stdout).toContain('waiting: DaemonSet budget/app has no Ready pod');
      await t.setStatus(next, READY);
      await t.reap(onB!);
      expect(t.removals()).toEqual([`eviction ${onA}`, `eviction ${onB}`]);
    });

    it.each([
      ['crashes', CRASHING, '20m', 'crash loop'],
      ['hangs', UNREADY, '1s', 'is not Ready after 1s'],
    ])(
      'rolls back when the new pod %s, and restarts it past its disruption budget',
      async (name, status, progressDeadline, cause) => {
        const t = tenant(name);
        const [first] = await t.run(['a']);
        await t.write('bad', 'a');
        await t.reap(first!);
        await t.allowDisruptions(0);
        const broken = await t.startPod('a', status);
        await t.open({ rollout: { progressDeadline } });
        await t.reap(broken);
        expect(t.file('a')).toBe('one');
        await t.startPod('a', READY);
        expect(await t.streamShows('Halted')).toContain(cause);
        await eventually(async () => (await t.pendingRestarts('a')).awaited === undefined);
        expect(t.removals()).toEqual([`eviction ${first}`, `delete ${broken}`]);
      },
    );

    it('does not blame a release for a pod that was broken before it', async () => {
      const t = tenant('broken');
      const [pod] = await t.run(['a']);
      await t.setStatus(pod!, CRASHING);
      await t.write('two', 'a');
      await t.reap(pod!);
      await t.startPod('a', CRASHING);
      await t.streamShows('Loaded');
      expect(t.file('a')).toBe('two');
    });

    it('evicts while the agent has yet to load the files, and again when the agent reverts', async () => {
      const t = tenant('revert');
      const gate = join(cluster.dir, 'gate');
      const script = 'grep -q one "$KCC_DIR/app.conf" || { until [ -e "$0" ]; do sleep 0.2; done; false; }';
      const onChange = [{ exec: { command: ['sh', '-c', script, gate] } }];
      const [first] = await t.run(['a'], { stream: { onChange } });
      await t.write('two', 'a');
      await t.reap(first!);
      const second = await t.startPod('a', READY);
      writeFileSync(gate, '');
      await t.reap(second);
      expect(t.file('a')).toBe('one');
    });

    it("evicts a Deployment's pod, and spares one that nothing would recreate", async () => {
      const t = tenant('deployment');
      const [owned] = await t.run(['a'], { kind: 'Deployment' });
      await t.startPod('a', READY, 'Deployment', false);
      await t.write('two', 'a');
      await t.reap(owned!);
      await eventually(async () => (await t.pendingRestarts('a')).stale === undefined);
      await t.streamShows('Loaded');
      expect(t.removals()).toEqual([`eviction ${owned}`]);
    });

    it('restarts a workload that mounts the folder itself, but not for being bound, nor under Never', async () => {
      const t = await tenant('own').open();
      await cluster.apply([
        fileSet(t.name, 'one', 'a'),
        workload('DaemonSet', t.name, 'app', selfMounted('/var/lib/kcc/config/own/')),
      ]);
      const pod = await t.startPod('a', READY);
      await cluster.apply(binding(t.name, { restart: 'Never' }));
      await t.bound();
      await t.write('two', 'a');
      await t.loaded('two', 'a');
      await cluster.apply(binding(t.name));
      await eventually(async () =>
        expect(await t.pendingRestarts('a')).toEqual({ stream: t.name, hash: expect.any(String) }),
      );
      expect(t.removals()).toEqual([]);
      await t.write('three', 'a');
      await t.reap(pod);
      expect((await t.get('DaemonSet')).metadata.generation).toBe(1);
    });

    it('keeps a file "type" beneath SERVICE_BINDING_ROOT, unless the stream has one, and restarts no pod for it', async () => {
      const t = tenant('typed');
      await t.run(['a']);
      const folder = join(cluster.dir, 'nodes/a/kcc/config', t.name);
      const type = () =>
        existsSync(join(folder, 'type')) ? readFileSync(join(folder, 'type'), 'utf8') : null;
      const typeBecomes = (text: string | null) => eventually(() => expect(type()).toBe(text));
      await typeBecomes('kcc');
      const version = readlinkSync(join(folder, '..data'));
      await cluster.apply(binding(t.name, { mountPath: '/etc/app' }));
      await typeBecomes(null);
      await cluster.apply(binding(t.name));
      await typeBecomes('kcc');
      await t.streamShows('Loaded');
      expect([readlinkSync(join(folder, '..data')), t.removals()]).toEqual([version, []]);

      const own = fileSet(t.name, 'one', 'a');
      Object.assign(own.spec.config.files, { type: { content: 'redis' } });
      await cluster.apply([binding(t.name, { restart: 'Never' })]);
      await t.bound();
      await cluster.apply(own);
      await typeBecomes('redis');
      await t.write('two', 'a');
      await typeBecomes('kcc');
      await cluster.client.delete(NODE_FILE_SETS, own.metadata);
      await eventually(() => expect(readdirSync(folder)).toEqual([]));
    });

    it('restarts a pod that started before the first delivery', async () => {
      const t = await tenant('early').open();
      await cluster.apply([workload('DaemonSet', t.name, 'app', probed()), binding(t.name)]);
      await t.bound();
      const pod = await t.startPod('a', READY);
      await t.write('one', 'a');
      await t.reap(pod);
      await t.startPod('a', READY);
      await t.streamShows('Loaded');
    });

    it('stops waiting for a DaemonSet that has left the node', async () => {
      const t = tenant('left');
      const [pod] = await t.run(['a']);
      await t.write('two', 'a');
      await t.reap(pod!);
      await t.streamShows('RollingOut');
      await cluster.apply(workload('DaemonSet', t.name, 'app', { ...probed(), nodeSelector: { host: 'b' } }));
      await t.streamShows('Loaded');
    });

    it('delivers a stream whose binding lies in a namespace that it may not read', async () => {
      const t = tenant('closed');
      await cluster.apply([configStream(t.name, { consumerNamespaces: ['*'] }), binding(t.name)]);
      await t.bound('Forbidden');
      await t.write('one', 'a');
      await t.loaded('one', 'a');
    });
  });

  describe('after a restart of the controller', () => {
    it('makes the restart that was owed, and still holds the new pod to the old one', async () => {
      const t = tenant('owed');
      const [first] = await t.run(['a']);
      await t.allowDisruptions(0);
      await t.write('bad', 'a');
      await t.bound('Blocked');
      await controller.kill();
      await t.allowDisruptions(5);
      controller = cluster.startController(flags);
      await t.reap(first!);

      await controller.kill();
      const broken = await t.startPod('a', CRASHING);
      controller = cluster.startController(flags);
      await t.reap(broken);
      expect(t.file('a')).toBe('one');
      await t.startPod('a', READY);
      await t.streamShows('Halted');
    });

    it('touches no workload, pod or binding, and neither does the loss of a NodeConfigState', async () => {
      const t = tenant('settled');
      const [, onB] = await t.run(['a', 'b']);
      const { hash } = await t.pendingRestarts('a');
      await controller.kill();
      const start = cluster.writes('kcc-controller').length;
      controller = cluster.startController(flags);
      // This restart shows that the new controller has been through all that it found.
      await t.write('two', 'b');
      await t.reap(onB!);
      const names = () =>
        cluster
          .writes('kcc-controller')
          .slice(start)
          .filter(({ resource, code }) => resource !== 'events' && code < 300)
          .map(({ resource, name }) => `${resource} ${name}`);
      expect(
        names().filter((name) =>
          /^(daemonsets|deployments|cronjobs|configbindings|nodeconfigstates a)/.test(name),
        ),
      ).toEqual([]);

      await cluster.client.delete(NODE_CONFIG_STATES, { name: 'a' });
      await eventually(async () => {
        const state = await cluster.client.get<NodeConfigState>(NODE_CONFIG_STATES, { name: 'a' });
        expect(state?.status?.streams).toContainEqual(
          expect.objectContaining({ name: t.name, phase: 'Ready' }),
        );
        expect(await t.pendingRestarts('a')).toEqual({ stream: t.name, hash });
      });
      expect(names().filter((name) => name.startsWith('pods'))).toEqual([`pods ${onB}`]);
    });
  });
});
