import { describe, expect, it } from 'vitest';
import { fleetNodeOf, type Taint } from '../../src/api/node.ts';
import { wouldRunOn } from '../../src/bindings/daemon-placement.ts';
import { isBound, podOf } from '../../src/bindings/pod.ts';
import { workloadOf, type PodSpec } from '../../src/bindings/workload.ts';
import { binding, podSpec, selfMounted, workload } from './objects.ts';

interface Case {
  kind?: string;
  owner?: { kind: string; name: string; uid: string };
  spec?: PodSpec;
  status?: { phase: string };
  type?: string;
}

describe('a pod', () => {
  const daemon = { kind: 'DaemonSet', name: 'app', uid: 'w' };
  const replicas = (name: string) => ({ kind: 'ReplicaSet', name, uid: 'r' });

  it.each<[string, boolean, Case]>([
    ['of the DaemonSet', true, { owner: daemon }],
    ['of an earlier DaemonSet of that name', false, { owner: { ...daemon, uid: 'old' } }],
    ['without an owner', false, {}],
    ['that has ended', false, { owner: daemon, status: { phase: 'Failed' } }],
    ['from before the mount', false, { owner: daemon, spec: podSpec() }],
    ['from before the mount, under OnDelete,', true, { owner: daemon, spec: podSpec(), type: 'OnDelete' }],
    ['of the Deployment', true, { kind: 'Deployment', owner: replicas('app-5d') }],
    [
      'of another Deployment with the same labels',
      false,
      { kind: 'Deployment', owner: replicas('app-canary-5d') },
    ],
    ['of a Job', false, { kind: 'Job', owner: { kind: 'Job', name: 'app', uid: 'w' } }],
  ])('%s is bound: %s', (_, bound, { kind = 'DaemonSet', owner, spec = selfMounted(), status, type }) => {
    const object = workload(kind, 'proxy', 'app', selfMounted(), { updateStrategy: { type } });
    object.metadata.uid = 'w';
    const labels = { app: 'app', 'pod-template-hash': '5d' };
    const metadata = {
      name: 'p',
      namespace: 'proxy',
      labels,
      ownerReferences: owner && [{ apiVersion: 'apps/v1', ...owner, controller: true }],
    };
    const pod = podOf({ apiVersion: 'v1', kind: 'Pod', metadata, spec, status });
    expect(isBound(pod, binding('proxy', { application: { kind } }), [workloadOf(object)])).toBe(bound);
  });
});

describe('a DaemonSet', () => {
  const requires = (...nodeSelectorTerms: object[]) => ({
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  });
  const label = (key: string, operator: string, ...values: string[]) => ({
    matchExpressions: [{ key, operator, values }],
  });
  const gpu = { key: 'gpu', value: 'a100', effect: 'NoSchedule' };

  it.each<[object, Taint[], boolean]>([
    [{ nodeSelector: { pool: 'edge' } }, [], true],
    [{ nodeSelector: { pool: 'core' } }, [], false],
    [requires(label('pool', 'NotIn', 'edge'), label('cores', 'Gt', '4')), [], true],
    [requires(label('cores', 'Lt', '4'), {}), [], false],
    [requires({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['b'] }] }), [], false],
    [{}, [gpu], false],
    [
      {},
      [
        { ...gpu, effect: 'PreferNoSchedule' },
        { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' },
      ],
      true,
    ],
    [{ tolerations: [{ operator: 'Exists' }] }, [gpu], true],
    [{ tolerations: [{ key: 'gpu', value: 'a100' }] }, [gpu], true],
    [{ tolerations: [{ key: 'gpu', value: 'h100' }] }, [gpu], false],
  ])('with %j would run on a node with taints %j: %s', (placement, taints, runs) => {
    const metadata = { name: 'a', labels: { pool: 'edge', cores: '8' } };
    const node = fleetNodeOf({ apiVersion: 'v1', kind: 'Node', metadata, spec: { taints } });
    expect(wouldRunOn(workloadOf(workload('DaemonSet', 'proxy', 'app', podSpec(placement))), node)).toBe(
      runs,
    );
  });
});
