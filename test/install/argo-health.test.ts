/** Runs the health check that docs/gitops.md gives for Argo CD. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { readinessConditions } from '../../src/api/conditions.ts';
import { runProgram } from '../support/cli.ts';
import { REPO } from '../support/environment.ts';
import { describeIf, programPath } from '../support/suites.ts';

const [, block] = /```yaml\n(data:\n.*?)```/s.exec(readFileSync(join(REPO, 'docs/gitops.md'), 'utf8'));
const checks = parse(parse(block).data['resource.customizations']);

function toLua(value) {
  if (typeof value !== 'object') return JSON.stringify(value);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([key, field]) => (Array.isArray(value) ? '' : `${key}=`) + toLua(field))}}`;
}

/** Argo CD withholds most of Lua's libraries from a script, so this one gets `ipairs` alone. */
async function healthOf(group, status) {
  const input = `
    local check = assert(loadstring([==[${checks[`${group}/*`]['health.lua']}]==]))
    local health = setfenv(check, {ipairs = ipairs, obj = ${toLua({ metadata: { generation: 2 }, status })}})()
    io.write(health.status, ": ", health.message or "")`;
  const { stdout, stderr } = await runProgram(programPath('lua5.1'), ['-'], { input });
  return stdout + stderr;
}

const readiness = (state, reason, observedGeneration = 2) => ({
  observedGeneration,
  conditions: readinessConditions({ state, reason, message: 'why' }),
});
const UNSEEN = 'Progressing: waiting for the kcc controller';

describeIf('lua5.1', "Argo CD's health check", () => {
  it.each([
    ['no status', undefined, UNSEEN],
    ['a new object', { observedGeneration: -1 }, UNSEEN],
    ['an older Ready', readiness('ready', 'Loaded', 1), UNSEEN],
    ['an older failure', readiness('stalled', 'Halted', 1), UNSEEN],
    ['a rollout', readiness('reconciling', 'RollingOut'), 'Progressing: why'],
    ['a canary', readiness('reconciling', 'Canary'), 'Suspended: why'],
    ['a pause', readiness('reconciling', 'Paused'), 'Suspended: why'],
    ['a halt', readiness('stalled', 'Halted'), 'Degraded: why'],
    ['a loaded target', readiness('ready', 'Loaded'), 'Healthy: why'],
  ])('judges %s', async (_, status, expected) => {
    expect(await healthOf('nodeconfig.dev', status)).toBe(expected);
  });

  it.each([
    [{ status: 'True' }, 'Healthy: '],
    [{ status: 'False', message: 'why' }, 'Degraded: why'],
  ])('judges an object that has only Valid: %j', async (valid, expected) => {
    expect(
      await healthOf('config.katalyst.kubewharf.io', { conditions: [{ type: 'Valid', ...valid }] }),
    ).toBe(expected);
  });
});
