import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { ConfigBinding } from '../../src/api/kinds/config-binding.ts';
import { isJsonObject } from '../../src/api/json.ts';
import { checkBinding } from '../../src/bindings/check.ts';
import { project, unproject } from '../../src/bindings/projection.ts';
import { containersOf, workloadOf } from '../../src/bindings/workload.ts';
import { binding, configStream, podSpec, selfMounted, workload, type WorkloadObject } from './objects.ts';

/** A JSON merge patch, which replaces lists whole. */
function merged<T>(target: T, patch: unknown): T {
  if (!isJsonObject(patch)) return JSON.parse(JSON.stringify(patch));
  const result = { ...target } as Record<string, unknown>;
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  }
  return result as T;
}

const projection = (by: ConfigBinding, object: WorkloadObject) =>
  project(by, workloadOf(object), '/var/lib/kcc');
function bind(by: ConfigBinding, object: WorkloadObject) {
  const result = projection(by, object);
  if (!result.ok) throw new Error(result.message);
  return merged(object, result.patch ?? {});
}
const unbind = (by: ConfigBinding, object: WorkloadObject) =>
  merged(object, unproject(by, workloadOf(object)) ?? {});
const app = (spec: object = podSpec()) => workload('DaemonSet', 'proxy', 'app', spec);
const main = (more: object) => app({ containers: [{ name: 'main', ...more }] });
const specOf = (object: WorkloadObject) => object.spec.template.spec;
const root = (value: string) => ({ name: 'SERVICE_BINDING_ROOT', value });
const user = { name: 'USER', valueFrom: { secretKeyRef: { name: 'db', key: 'user' } } };
const secret = binding('proxy', { binding: { name: 'db' }, env: [{ name: 'USER', key: 'user' }] });

describe('a projection', () => {
  it.each([
    [undefined, ['a', 'b', 'init']],
    [[1], ['b']],
    [
      [0, 'a', 'init'],
      ['a', 'init'],
    ],
  ])('of containers %j reaches %j', (containers, reached) => {
    const object = app({ containers: [{ name: 'a' }, { name: 'b' }], initContainers: [{ name: 'init' }] });
    const spec = specOf(bind(binding('proxy', { application: { containers } }), object));
    const mounting = containersOf(spec).filter(({ volumeMounts }) => volumeMounts);
    expect(mounting.map(({ name }) => name)).toEqual(reached);
  });

  it.each([
    [{}, [], '/bindings/config'],
    [{ name: 'proxy' }, [root('/etc/bound/')], '/etc/bound/proxy'],
    [{ name: 'proxy', mountPath: '/etc/envoy/' }, [root('$(HOME)')], '/etc/envoy'],
  ])('of %j into a container with %j mounts at %s', (spec, env, mountPath) => {
    const [container] = specOf(bind(binding('proxy', spec), main({ env }))).containers;
    expect(container?.volumeMounts).toMatchObject([{ mountPath, readOnly: true }]);
    expect(container?.env).toEqual(env.length > 0 ? env : [root('/bindings')]);
  });

  it.each([
    [
      'ContainerNotFound',
      binding('proxy', { application: { containers: [1] } }),
      app(podSpec({ initContainers: [{ name: 'init' }] })),
    ],
    ['ContainerNotFound', binding('proxy', { application: { containers: [-1] } }), app()],
    [
      'MountConflict',
      binding('proxy'),
      main({ volumeMounts: [{ name: 'x', mountPath: '/bindings/config/' }] }),
    ],
    ['EnvConflict', secret, main({ env: [{ name: 'USER', value: 'root' }] })],
    ['RootUnknown', secret, main({ env: [{ name: 'SERVICE_BINDING_ROOT', valueFrom: { fieldRef: {} } }] })],
    ['NoPodTemplate', secret, app({ containers: 'none' })],
  ])('is refused as %s', (reason, by, object) => {
    expect(projection(by, object)).toMatchObject({ ok: false, reason });
  });

  it("gives a binding with the longest name a volume's name", () => {
    const [volume] = specOf(bind(binding('proxy', {}, 'a.'.repeat(126) + 'a'), app())).volumes!;
    expect(volume?.name).toMatch(/^[a-z0-9][-a-z0-9]{0,61}[a-z0-9]$/);
  });

  it("leaves a workload alone that mounts the stream's folder itself, but not one that mounts a folder above", () => {
    expect(projection(binding('proxy'), app(selfMounted()))).toEqual({ ok: true });
    expect(specOf(bind(binding('proxy'), app(selfMounted('/')))).volumes).toHaveLength(2);
  });

  it("takes away no variable that was the owner's, or has become so", () => {
    const own = main({ env: [user, root('/b')] });
    expect(specOf(unbind(secret, bind(secret, own)))).toEqual(specOf(own));
    const taken = bind(secret, main({ env: [root('/b')] }));
    specOf(taken).containers[0]!.env![1] = { name: 'USER', value: 'mine' };
    expect(specOf(unbind(secret, taken)).containers[0]!.env).toContainEqual({ name: 'USER', value: 'mine' });
  });

  it('is stable in any order of lists, and is undone exactly, through edits and beside another binding', () => {
    const specs = fc.record({
      binding: fc.constantFrom({ stream: 'proxy' }, { stream: 'other' }, { name: 'db' }, { name: 'db2' }),
      mountPath: fc.constantFrom(undefined, '/x', '/y'),
      application: fc.record({ containers: fc.subarray<number | string>([0, 1, 'init']) }),
      env: fc.subarray(['A', 'B']).map((names) => names.map((name) => ({ name, key: name }))),
    });
    const container = (name: string) => ({ name, env: [root('/b'), { name: 'OWN', value: name }] });
    const object = app({ containers: [container('a'), container('b')], initContainers: [container('init')] });
    const neighbour = binding(
      'proxy',
      { binding: { name: 'db' }, env: [{ name: 'N', key: 'n' }] },
      'neighbour',
    );
    const property = fc.property(fc.array(specs, { minLength: 1, maxLength: 4 }), (edits) => {
      const start = bind(neighbour, object);
      let current = start;
      for (const spec of edits) {
        const by = binding('proxy', 'stream' in spec.binding ? { ...spec, env: undefined } : spec);
        current = bind(by, current);
        const shuffled = structuredClone(current);
        specOf(shuffled).volumes?.reverse();
        for (const each of specOf(shuffled).containers)
          [each.env, each.volumeMounts].forEach((list) => list?.reverse());
        for (const form of [current, shuffled]) {
          expect([projection(by, form), projection(neighbour, form)]).toEqual([{ ok: true }, { ok: true }]);
        }
      }
      expect(unbind(binding('proxy'), current)).toEqual(start);
    });
    fc.assert(property, { seed: 5, numRuns: 40 });
  });
});

describe('a binding', () => {
  const open = configStream('proxy', { consumerNamespaces: ['proxy'] });

  it.each([
    [{ application: { apiVersion: 'v1', kind: 'Secret' } }, 'not a kind of workload'],
    [{ application: { apiVersion: 'apps/v1/' } }, 'apiVersion'],
    [{ application: { selector: { matchExpressions: [{ key: 'a', operator: 'In' }] } } }, 'selector'],
    [{ mountPath: '/' }, 'mountPath'],
    [{ env: [{ name: 'A', key: 'a' }] }, 'spec.env'],
    [{ binding: { name: '' } }, 'spec.binding.name'],
    [{ binding: { name: 'db' }, restart: 'OnChange' }, 'spec.restart'],
    [{ binding: { name: 'db' }, env: ['a', 'b'].map((key) => ({ name: 'A', key })) }, 'A twice'],
  ])('with %j is invalid', (spec, cause) => {
    expect(checkBinding(binding('proxy', spec), open)).toEqual({
      reason: 'InvalidSpec',
      message: expect.stringContaining(cause),
    });
  });

  it('counts only in the namespaces that the controller was given', () => {
    expect(checkBinding(binding('proxy'), open, ['proxy'])).toBeUndefined();
    expect(checkBinding(binding('proxy'), open, ['edge'])?.reason).toBe('NamespaceNotEnabled');
  });
});
