import { expect, it } from 'vitest';
import { noticesOf } from '../../src/views/notices.ts';
import { fleet } from '../plan/scenes.ts';

/** What is noticed of a fleet whose agents add these to their reports. */
function noticed(...additions) {
  const world = fleet(additions.length);
  [...world.agents.values()].forEach((agent, i) => (agent.report = { ...agent.report, ...additions[i] }));
  return noticesOf(world.settle());
}

it('counts the nodes that are right already in Observe mode, and those that would change or fail', () => {
  const observing = (message, paths) => ({ reason: 'Observing', message, paths });
  const right = observing('no path would change');
  expect(
    noticed(right, right, observing('would change /a', ['/a']), observing('would fail: no', ['/a'])),
  ).toEqual({
    observed: { right: 2, wouldChange: 1, wouldFail: 1 },
    notices: [
      {
        reason: 'Observing',
        nodes: 4,
        message: 'in Observe mode: 2 nodes right already, 1 node (n03) would change, 1 node (n04) would fail',
      },
    ],
  });
});

it('puts a fight over a file before drift, and says nothing of a sound fleet', () => {
  const drifted = { reason: 'Drifted', message: 'changed on the node: /a' };
  const { notices } = noticed(drifted, {}, { reason: 'DriftFight', message: 'it keeps changing' }, drifted);
  expect(notices.map(({ message }) => message)).toEqual([
    'DriftFight on 1 node (n03): it keeps changing',
    'Drifted on 2 nodes (n01, n04): on n01, changed on the node: /a',
  ]);
  expect(noticed({}, {}).notices).toEqual([]);
});
