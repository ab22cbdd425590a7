import { describe, expect, it } from 'vitest';
import { cordonPatch, uncordonPatch } from '../../src/api/cordon.ts';
import { fleetNodeOf } from '../../src/api/node.ts';
import { merged } from '../../src/fleet/model/after-apply.ts';

const KARPENTER = 'karpenter.sh/do-not-disrupt';
const nodeWith = (annotations = {}, spec = {}) => ({
  metadata: { name: 'a', resourceVersion: '7', annotations },
  spec,
});
const patched = (node, patchOf) => merged(node, [], patchOf(node));

describe("kcc's cordon", () => {
  it('is one guarded write, which also keeps autoscalers away', () => {
    expect(cordonPatch(nodeWith())).toEqual({
      metadata: {
        resourceVersion: '7',
        annotations: {
          'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true',
          [KARPENTER]: 'true',
          'nodeconfig.dev/cordon':
            '{"format":1,"cordoned":true,"replaced":{"cluster-autoscaler.kubernetes.io/scale-down-disabled":null,"karpenter.sh/do-not-disrupt":null}}',
        },
      },
      spec: { unschedulable: true },
    });
  });

  it.for([
    ['a plain Node', nodeWith()],
    ['one that keeps an autoscaler away itself', nodeWith({ [KARPENTER]: 'true', other: 'x' })],
    ['one that lets it in', nodeWith({ [KARPENTER]: 'false' })],
    ['one that someone else has cordoned', nodeWith({}, { unschedulable: true })],
  ])('is hidden from templates, and leaves %s as it was', ([, node]) => {
    const cordoned = patched(node, cordonPatch);
    expect(fleetNodeOf(cordoned)).toMatchObject({ cordoned: true, drained: true });
    expect(fleetNodeOf(cordoned).facts).toEqual(fleetNodeOf(node).facts);
    expect(cordonPatch(cordoned)).toBeUndefined();
    expect(patched(cordoned, uncordonPatch)).toEqual(node);
  });

  it('keeps an annotation that someone has changed meanwhile', () => {
    const node = patched(nodeWith(), cordonPatch);
    node.metadata.annotations[KARPENTER] = 'false';
    expect(patched(node, uncordonPatch).metadata.annotations).toEqual({ [KARPENTER]: 'false' });
  });

  it("lifts nothing under a mark that it can't read", () => {
    expect(
      uncordonPatch(nodeWith({ 'nodeconfig.dev/cordon': '{"format":2}' }, { unschedulable: true })),
    ).toBeUndefined();
  });
});
