/**
 * records-2.jsonl is a stream whose records are in format 2. Its policy gave n01 and n04 the text `good`, and was then
 * edited to `bad`, which halted. Never edit or remake it.
 */
import { describe, expect, it } from 'vitest';
import { snapshotOf } from '../../src/desired/snapshot.ts';
import { plan } from '../../src/plan/plan.ts';
import { recordWritesOf } from '../../src/plan/retention.ts';
import { targetReadiness } from '../../src/plan/status/target.ts';
import { objectsIn } from './fixture.ts';

const objects = objectsIn('records-2.jsonl');
const planOf = (all) =>
  plan(snapshotOf(all, { historyNamespace: 'kcc-system' }), Date.parse('2030-01-02T00:00:00Z'))[0];

describe('records in format 2', () => {
  it('open, keep their halt, and need no write', () => {
    const stream = planOf(objects);
    expect(objects.flatMap(({ kind, data }) => (kind === 'ConfigMap' ? data.format : []))).toEqual([
      '2',
      '2',
    ]);
    expect(targetReadiness(stream.targets[0], stream).reason).toBe('Halted');
    expect([...stream.nodes.values()].flatMap(({ move }) => move ?? [])).toEqual([]);
    expect(recordWritesOf(stream)).toEqual({ targets: [], policies: [] });
  });

  it('give a node that joins the policy as the stable release had it', () => {
    const { goal } = planOf([
      ...objects,
      { apiVersion: 'v1', kind: 'Node', metadata: { name: 'n04' } },
    ]).nodes.get('n04');
    expect(goal.rendered.bundle.files[0].content.toString()).toBe('good');
  });
});
