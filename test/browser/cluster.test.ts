import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { NODES } from '../../src/api/names.ts';
import { LiveFleet } from '../cli/live-fleet.ts';
import { configStream, fileSet, policy } from '../cli/objects.ts';
import { REPO } from '../support/environment.ts';
import { CONTROL_PLANE, describeIf, useCluster } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { MARKUP, useBrowser } from './visitor.ts';

/** The action waits for as long as the file `$0` exists. It then fails on the second wave's nodes, if the config is bad. */
const ACTION = `while [ -e "$0" ]; do sleep 0.1; done
  if grep -q bad "$KCC_DIR/app.json" && grep -q second "$KCC_DIR/app.json"; then echo "$1"; exit 1; fi`;

describeIf([CONTROL_PLANE, 'chromium'], 'kcc ui on a cluster', () => {
  const visit = useBrowser();

  describe('with kcc installed late', () => {
    const cluster = useCluster({ crds: 'none', users: { viewer: [] } });
    const fleet = new LiveFleet(cluster);
    afterAll(() => fleet.stop());

    it('says that it has no kubeconfig, no rights or no CRDs, and recovers from each', async () => {
      const kubeconfig = join(tempDir(), 'kubeconfig');
      const ui = await visit(['ui', '--kubeconfig', kubeconfig]);
      await ui.sees('[role=alert]').toMatch(/^The cluster can't be read .*kubeconfig/);
      await ui.audit();
      copyFileSync(await cluster.kubeconfigFor('viewer'), kubeconfig);
      await ui.sees('[role=alert]').toMatch(/"viewer" cannot list.*ask for that right/);
      await cluster.kubectl(['create', 'clusterrole', 'reader', '--verb=get,list,watch', '--resource=*.*']);
      await cluster.kubectl([
        'create',
        'clusterrolebinding',
        'reader',
        '--clusterrole=reader',
        '--user=viewer',
      ]);
      await ui.sees('[role=alert]').toContain("neither kcc's CRDs nor Katalyst's");
      await fleet.start();
      await ui.sees('.legend').toBe('ready 5');
      await ui.sees('[role=alert]').toBe('');
    });

    it('follows a rollout that halts in its second wave and rolls back, on every screen', async () => {
      const brake = join(tempDir(), 'brake');
      const stream = configStream('app', {
        onChange: [{ exec: { command: ['sh', '-c', ACTION, brake, MARKUP], timeout: '5m' } }],
        rollout: { maxUnavailable: 1, progressDeadline: '20m', waves: { byLabel: 'zone' } },
      });
      const second = policy('second-wave', 'app', { zone: 'b' }, 'wave', 'second');
      await fleet.deliver('app', stream, second, fileSet('app', 'app', { level: 'good', note: MARKUP }));
      const writes = cluster.writes('kcc/').length;
      const ui = await visit(['ui', '--kubeconfig', cluster.kubeconfig]);
      await ui.sees('.map h3').toBe('a 2 | b 3');
      await ui.sees('h1').toBe('No problems');

      writeFileSync(brake, '');
      await cluster.apply(fileSet('app', 'app', { level: 'bad', note: MARKUP }));
      await ui.sees('.legend button').toBe('moving 1 | waiting 4');
      await ui.click('link', 'Rollout');
      await ui.sees('.rows li').toMatch(/^Applying 1 node .*Wave 3 nodes the wave zone=a goes first/);
      await ui.sees('.waves li').toMatch(/^a 0 \/ 2 1 moving, 1 waiting \| b 0 \/ 3 the wave a goes first/);
      await ui.audit();

      rmSync(brake);
      await ui.sees('.problems li').toMatch(/^Halted app .*is halted and rolls back/);
      await fleet.settled('app');
      expect(fleet.levels('app')).toEqual(Array(5).fill('good'));
      const [row] = (await fleet.json('status', 'app')).streams;
      expect(row).toMatchObject({ reason: 'Halted', failed: 1 });
      const figures = ['ready', 'moving', 'failed', 'held', 'down', 'waiting'].map(
        (phase) => `${phase} ${row[phase]}`,
      );
      await ui.sees('.figures > div').toBe(figures.join(' | '));
      for (const phase of ['ready', 'moving', 'failed'])
        expect(await ui.page.locator(`.chart .${phase} path`).getAttribute('d')).toMatch(/^M/);
      await ui.sees('.problems .message').toContain(MARKUP);
      await ui.sees('.log tbody tr').toMatch(/^#2 current .* Halted revision 2 .* \| #1 stable .* Complete /);
      await ui.sees('.removed, .added').toMatch(/^- +level: good \| \+ +level: bad$/);
      await ui.audit();
      await ui.open('#/stream?stream=app&release=0');
      await ui.sees('main p').toBe('The nearest is 1.');
      await ui.click('link', /^1$/);
      await ui.sees('.added').toContain('level: good');
      await ui.sees('.command code').toContain('kcc rollout pin NodeFileSet/app --to-release 1');

      await ui.click('link', 'Fleet');
      await ui.sees('h1').toBe('1 problem');
      await ui.audit();
      const failed = await ui.page.locator('.tile:has(.failed) strong').innerText();
      await ui.page.locator('.tile:has(.failed)').click();
      await ui.sees('.facts').toMatch(/gets revision 1 of app.*agent Failed ActionFailed.*<img id=injected/);
      await ui.sees('.authored').toMatch(/"wave": "second" NodeOverridePolicy\/second-wave/);
      await ui.sees('.added').toContain('"level": "bad"');
      await ui.sees('.log tbody tr').toMatch(/#2 Failed .*ActionFailed.* \| .* #1 Loaded /);
      await ui.audit();

      await ui.open(`#/compare?node=n2&other=${failed}`);
      await ui.sees('tbody tr').toMatch(/by NodeOverridePolicy\/second-wave.*zone a b/);
      await ui.audit();

      await ui.click('link', 'Fleet');
      const command = await ui.page.locator('.command code', { hasText: 'undo' }).innerText();
      // The one thing that it posts asks for the server's time, and stores nothing.
      expect(
        cluster
          .writes('kcc/')
          .slice(writes)
          .filter(({ resource }) => resource !== 'selfsubjectreviews'),
      ).toEqual([]);
      expect((await fleet.kcc(...command.split(' ').slice(1))).code).toBe(0);
      await ui.sees('h1').toBe('No problems');
    });

    it('shows a freeze, says when it loses the API server, and catches up afterwards', async () => {
      const proxy = await cluster.proxy();
      const ui = await visit(['ui', '--kubeconfig', proxy.kubeconfig]);
      await ui.sees('.freshness').toBe('Live');
      proxy.refuse();
      await ui.sees('[role=alert]').toMatch(/The cluster can't be read.*What you see is out of date/);
      await ui.sees('.freshness').toBe('Not live');
      await ui.audit();

      const status = { conditions: [{ type: 'Ready', status: 'Unknown' }] };
      await cluster.client.patch(NODES, { name: 'n5' }, { status }, { subresource: 'status' });
      expect((await fleet.kcc('freeze', '--reason', MARKUP)).code).toBe(0);
      proxy.heal();
      await ui.sees('.freshness').toBe('Live');
      await ui
        .sees('.problems li')
        .toMatch(/^Frozen .*<img id=injected.*kcc unfreeze.* \| Down 2 streams the Node is not Ready n5$/);
      // In the other stream the node has just changed, so it is still being watched.
      await ui.sees('.streams a:has-text("proxyconfigs") .state').toBe('NodeNotReady');
      expect((await fleet.kcc('status')).stdout).toMatch(/^proxyconfigs\S+\s.* NodeNotReady$/m);
      await ui.audit();
    });
  });

  it('is served by kcc sandbox --ui, and ends with it', async () => {
    const ui = await visit(['sandbox', '--ui', '--nodes', '2'], { TMPDIR: tempDir() });
    await ui.sees('main').toContain('There is no target and no stream 2 nodes');
    await ui.audit();
    await ui.page.close();
    expect(await ui.server.stop()).toBe(0);
  });

  it("shows the README's example fleet as a sandbox delivers it", async () => {
    const ui = await visit(['sandbox', '-f', join(REPO, 'examples/fleet'), '--ui'], { TMPDIR: tempDir() });
    await ui.sees('.legend').toMatch(/^ready \d+$/);
    await ui.sees('main').toContain('containerd');
    await ui.page.close();
  });
});
