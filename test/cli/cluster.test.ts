/** The commands against one real API server, with the real controller and agents. */
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { builtInCrds } from '../../src/api/crds.ts';
import { KATALYST_GROUP } from '../../src/api/names.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { agreementSuite } from './agreement.suite.ts';
import { historySuite } from './history.suite.ts';
import { LiveFleet, PROXY_TYPE, proxyConfig } from './live-fleet.ts';
import { overrideSuite } from './override.suite.ts';
import { restartSuite } from './restart.suite.ts';
import { rolloutSuite } from './rollout.suite.ts';
import { viewsSuite } from './views.suite.ts';

describeCluster('the commands on a cluster', () => {
  const cluster = useCluster({ crds: 'none', users: { guest: [], old: [] } });

  describe('before kcc is installed', () => {
    it('say so, rather than find nothing wrong', async () => {
      const { code, stderr } = await cluster.kcc(['validate']);
      expect([code, stderr]).toEqual([2, expect.stringContaining("has neither kcc's CRDs nor Katalyst's")]);
    });

    it("rehearse the takeover with only Katalyst's CRDs", async () => {
      await cluster.apply(builtInCrds().filter(({ spec }) => spec.group === KATALYST_GROUP));
      await cluster.apply([
        ...PROXY_TYPE,
        proxyConfig('base', { workers: 1 }),
        proxyConfig('twin', { workers: 2 }),
      ]);
      const { code, stdout } = await cluster.kcc(['validate']);
      expect([code, stdout]).toEqual([1, expect.stringMatching(/^error: ProxyConfig\/edge\/base: .*twin/)]);
      await cluster.kubectl(['delete', 'proxyconfig', 'twin', '-n', 'edge']);
      expect((await cluster.kcc(['validate'])).code).toBe(0);
    });
  });

  describe('with a controller and agents', () => {
    const fleet = new LiveFleet(cluster);
    beforeAll(() => fleet.start());
    afterAll(() => fleet.stop());
    describe('rollout', () => rolloutSuite(fleet));
    describe('override', () => overrideSuite(fleet));
    describe('status, explain and diff', () => viewsSuite(fleet));
    describe('history and inspect', () => historySuite(fleet));
    describe('over random fleets', () => agreementSuite(fleet));
    describe('rollout restart', () => restartSuite(fleet));
  });
});
