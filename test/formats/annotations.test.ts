/**
 * cordon-1.jsonl has two Nodes with kcc's cordon, of which someone else had cordoned the second before.
 * bound-streams.jsonl is a NodeConfigState that names two bound streams. Never edit or remake them.
 */
import { expect, it } from 'vitest';
import { boundStreamsOf } from '../../src/api/bound-streams.ts';
import { cordonPatch, uncordonPatch } from '../../src/api/cordon.ts';
import { fleetNodeOf } from '../../src/api/node.ts';
import { merged } from '../../src/fleet/model/after-apply.ts';
import { objectsIn } from './fixture.ts';

it('knows a cordon in format 1 for its own, and puts back what each Node had', () => {
  const nodes = objectsIn('cordon-1.jsonl');
  expect(nodes.map((node) => [fleetNodeOf(node).drained, cordonPatch(node)])).toEqual([
    [true, undefined],
    [true, undefined],
  ]);
  const lifted = nodes.map((node) => merged(node, [], uncordonPatch(node)));
  expect(lifted.map(({ metadata, spec }) => [metadata.annotations, spec.unschedulable])).toEqual([
    [{}, undefined],
    [{ 'karpenter.sh/do-not-disrupt': 'false' }, true],
  ]);
});

it('reads the bound streams of a NodeConfigState', () => {
  expect(objectsIn('bound-streams.jsonl').map(boundStreamsOf)).toEqual([['cache', 'proxy']]);
});
