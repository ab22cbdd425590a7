/** What `validate` and `diff` say of budgets, windows and order, on files. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { configStream, fileSet } from '../controller/fleet.ts';
import { runCli } from '../support/cli.ts';
import { tempDir } from '../support/temp-dir.ts';

const node = (name, zone) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels: { zone } } });
const budget = (name, spec) => ({
  apiVersion: 'nodeconfig.dev/v1alpha1',
  kind: 'NodeDisruptionBudget',
  metadata: { name },
  spec,
});
const restarts = (unit, more = {}) => ({ onChange: [{ systemd: { unit } }], ...more });

function fileWith(...items) {
  const path = join(tempDir(), 'fleet.json');
  writeFileSync(
    path,
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'List',
      items: [node('a', 'east'), node('b', 'west'), ...items],
    }),
  );
  return path;
}

const validate = async (...items) =>
  JSON.parse((await runCli(['validate', '-o', 'json', '-f', fileWith(...items)])).stdout);

it('validate names the field of a bad window, selector, label and cycle', async () => {
  const { valid, errors } = await validate(
    budget('nights', {
      nodeLabelSelector: 'zone in',
      windows: [
        { schedule: '0 25 * * *', duration: '1h' },
        { schedule: '@daily', duration: '1h', timeZone: 'Berlin' },
      ],
    }),
    configStream('one', { dependsOn: ['two'], rollout: { waves: { byLabel: 'zone=east' } } }),
    configStream('two', { dependsOn: ['one'] }),
  );
  expect(valid).toBe(false);
  expect(errors.map((error) => /(\S+): (spec\S+):/.exec(error).slice(1).join(' '))).toEqual([
    'ConfigStream/one spec.rollout.waves.byLabel',
    'ConfigStream/one spec.dependsOn',
    'ConfigStream/two spec.dependsOn',
    'NodeDisruptionBudget/nights spec.nodeLabelSelector',
    'NodeDisruptionBudget/nights spec.windows[0].schedule',
    'NodeDisruptionBudget/nights spec.windows[1].timeZone',
  ]);
});

it('validate warns of misspelt names, and of two streams that restart one unit until they share a budget', async () => {
  const streams = [
    configStream('mirrors', restarts('containerd', { dependsOn: ['runtim'] })),
    configStream(
      'runtime',
      restarts('containerd.service', { rollout: { waves: { byLabel: 'zone', order: ['eats'] } } }),
    ),
  ];
  const { valid, warnings } = await validate(
    ...streams,
    budget('typo', { streams: ['mirror'], nodeLabelSelector: 'zone=north' }),
  );
  expect([valid, ...warnings]).toEqual([
    true,
    expect.stringMatching(/spec.dependsOn: there is no stream "runtim".*runtime/),
    expect.stringMatching(/waves.order: no node has zone=eats/),
    expect.stringMatching(/runtime: it restarts containerd, as mirrors does, and they share no budget/),
    expect.stringMatching(/spec.streams: there is no stream "mirror"/),
    expect.stringMatching(/typo: it selects no node/),
  ]);
  expect((await validate(...streams, budget('all', { maxUnavailable: 1 }))).warnings).toHaveLength(2);
});

it('diff says which nodes wait for a window, and when it opens', async () => {
  const leapDay = budget('east', {
    nodeLabelSelector: 'zone=east',
    windows: [{ schedule: '0 0 29 2 *', duration: '1s' }],
  });
  const [base, next] = ['v1', 'v2'].map((text) =>
    fileWith(leapDay, configStream('app', restarts('app')), fileSet('app', 'app', text)),
  );
  const { stdout } = await runCli(['diff', '-f', next, '--base', base]);
  expect(stdout.replaceAll('\n', ' ')).toMatch(
    /The next window of NodeDisruptionBudget.east opens at \d+-02-29T00:00:00Z, for 1 node/,
  );
});
