import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { fileSet, folderOf, node, policy } from '../cli/objects.ts';
import { runProgram } from '../support/cli.ts';
import { cliPath, REPO } from '../support/environment.ts';
import { describeIf } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { MARKUP, useBrowser } from './visitor.ts';

const EXAMPLE = join(REPO, 'examples/fleet');

describeIf('chromium', 'kcc ui on files', () => {
  const visit = useBrowser();

  it('leads from the map to the author of a value, tries a label, and compares two nodes', async () => {
    const folder = join(tempDir(), "it's mine");
    cpSync(EXAMPLE, folder, { recursive: true });
    const ui = await visit(['ui', '-f', folder]);
    await ui.sees('h1').toBe('No problems');
    await ui.audit();

    await ui.click('link', /^general-2/);
    await ui
      .sees('.authored')
      .toMatch(/^sandbox_image = "mirror\.eu\S+ NodeOverridePolicy\/eu-mirror imageOverrider was "registry/);
    await ui
      .sees('.ladder li')
      .toMatch(
        /^containerd-debug named unmatched.*containerd-gpu priority 0 unmatched needs pool=gpu.*containerd-default global won/,
      );
    await ui.audit();

    const box = ui.page.getByLabel('Labels to try');
    await box.fill('pool');
    await box.press('Enter');
    await ui.sees('[role=alert]').toContain('write KEY=VALUE');
    await box.fill('pool=gpu topology.kubernetes.io/region-');
    await box.press('Enter');
    await ui.sees('.ladder .won').toContain('containerd-gpu');
    await ui.sees('.authored').toBe('');
    await ui.page.reload();
    await ui.sees('.what-if').toContain('pool=gpu');
    await ui.audit();

    await ui.click('button', /^Copy: kcc explain/);
    await ui.sees('.command button').toBe('Copied');
    const line = await ui.page.evaluate(() => navigator.clipboard.readText());
    const pasted = await runProgram('sh', ['-c', `kcc() { "$NODE" "$KCC" "$@"; }; ${line}`], {
      env: { NODE: process.execPath, KCC: cliPath() },
    });
    expect(pasted.stdout).toMatch(/won +NodeFileSet\/containerd-gpu/);
    await ui.sees('.facts').toContain(/content \w+/.exec(pasted.stdout)[0]);

    await ui.click('link', 'Compare with another node');
    await ui.page.getByLabel('Other node').fill('gpu');
    await expect.poll(() => ui.page.locator('option[value=gpu-1]').count()).toBe(1);
    await ui.page.getByLabel('Other node').fill('gpu-1');
    await ui.click('button', 'Compare');
    await ui.sees('h1').toBe('general-2 and gpu-1 differ in 4 streams');
    await ui
      .sees('tbody tr')
      .toMatch(
        /Target containerd-default .* containerd-gpu matches pool=gpu.*by NodeOverridePolicy\/eu-mirror/,
      );
    await ui.sees('.added').toContain('+default_runtime_name = "nvidia"');
    await ui.audit();

    await ui.click('link', 'Stream');
    await ui.sees('main').toContain('Files have no history');
    await ui.audit();
  });

  it('searches, groups and colours a large map, all by keyboard, and keeps each view in the URL', async () => {
    const nodes = Array.from({ length: 60 }, (_, i) =>
      node(`n${i}`, { pool: i % 6 ? 'web' : 'gpu', rack: `r${i % 3}` }),
    );
    const targets = [
      fileSet('base', 'app', { a: 1 }),
      fileSet('special', 'app', { a: 2 }, { nodeLabelSelector: 'pool=gpu' }),
    ];
    const ui = await visit(['ui', '-f', folderOf(...nodes, ...targets)]);
    const { keyboard } = ui.page;
    await ui.sees('.map h3').toBe('All nodes 60');
    await ui.page.getByLabel('Group by').selectOption('rack');
    await ui.page.getByRole('button', { name: 'Target' }).press('Enter');
    await ui.sees('.legend button').toBe('base 50 | special 10');
    await ui.page.reload();
    await ui.sees('.map h3').toBe('r0 20 | r1 20 | r2 20');
    expect(await ui.page.locator('.map a[data-letter=A]').count()).toBe(10);
    await ui.audit();

    await ui.page.getByRole('button', { name: /^special/ }).focus();
    for (const key of ['Tab', 'End', 'ArrowLeft']) await keyboard.press(key);
    await ui.sees('.tip').toBe('n56 · ready · base');
    await keyboard.press('ArrowUp');
    await ui.sees('.tip').toMatch(/^n(?!56)\d+ ·/);
    await keyboard.press('Shift+Tab');
    await keyboard.press('Enter');
    await ui.sees('.map h3').toBe('r0 10');
    for (const key of ['Tab', 'ArrowRight', 'ArrowRight']) await keyboard.press(key);
    await ui.sees(':focus').toMatch(/n12 ready · special$/);
    await keyboard.press('Enter');
    await ui.sees('h1').toBe('n12');

    const searches = [
      ['special', 'All nodes 10'],
      ['rack in (r1,r2),pool=web', 'All nodes 40'],
      ['r2', 'All nodes 20'],
      ['none such', ''],
      ['n59', 'All nodes 1'],
    ];
    await keyboard.press('/');
    for (const [text, found] of searches) {
      await keyboard.press('Control+a');
      await keyboard.type(text);
      await ui.sees('.map h3').toBe(found);
    }
    await keyboard.press('Enter');
    await ui.sees('h1').toBe('n59');

    await ui.click('button', /light and dark/);
    await ui.page.reload();
    await expect.poll(() => ui.page.evaluate(() => getComputedStyle(document.body).colorScheme)).toBe('dark');
  });

  it('names the nearest node or stream for one that does not exist', async () => {
    const ui = await visit(['ui', '-f', EXAMPLE]);
    await ui.open(`#/node?node=${encodeURIComponent(MARKUP)}`);
    await ui.sees('h1').toContain(MARKUP);
    await ui.audit();
    await ui.open('#/compare?node=gpu-1&other=genral2');
    await ui.sees('main p').toBe('The nearest is general-2.');
    await ui.open('#/stream?stream=cubelet');
    await ui.click('link', /^kubelet$/);
    await ui.sees('h1').toBe('kubelet');
  });

  it('follows edits, says what is wrong with broken files, and recovers', async () => {
    const objects = [node('a', { pool: 'x' }), fileSet('app', 'app', { level: 1, note: `${MARKUP}\u202e` })];
    const folder = folderOf(...objects);
    const file = join(folder, 'fleet.yaml');
    const good = readFileSync(file, 'utf8');
    writeFileSync(file, `${good}\n  : [`);
    const ui = await visit(['ui', '-f', folder]);
    await ui.sees('[role=alert]').toMatch(/^The files can't be read .*fleet\.yaml:\d+/);
    await ui.audit();

    writeFileSync(file, good);
    await ui.open('#/node?node=a');
    await ui.sees('.code').toMatch(/"level": 1.*"note": "<img id=injected .*\\u202e"/);
    await ui.sees('[role=alert]').toBe('');

    writeFileSync(file, good.replace('pool: x', `pool: '${MARKUP}'`));
    await ui.sees('[role=alert]').toMatch(/<img id=injected.*What you see is out of date/);
    await ui.sees('.freshness').toBe('Not live');
    await ui.audit();

    cpSync(folderOf(...objects, policy('bad', 'app', { pool: 'x' }, 'no/such', 1, 'replace')), folder, {
      recursive: true,
    });
    await ui.sees('.freshness').toBe('Live');
    await ui.click('link', 'Fleet');
    await ui
      .sees('.problems li')
      .toMatch(/^PolicyFailed app .*fleet\.yaml:\d+: NodeOverridePolicy\/bad: .* a$/);
  });

  it('says so when its server falls silent or ends', async () => {
    const ui = await visit(['ui', '-f', EXAMPLE]);
    await ui.sees('.freshness').toBe('Live');
    ui.server.signal('SIGSTOP');
    await ui.sees('[role=alert]').toContain("kcc ui doesn't answer");
    ui.server.signal('SIGCONT');
    await ui.sees('.freshness').toBe('Live');
    expect(await ui.server.stop()).toBe(0);
    await ui.sees('[role=alert]').toMatch(/kcc ui doesn't answer.*out of date/);
    await ui.page.close();
    // Chromium itself reports the connections that fail.
    ui.errors = ui.errors.filter((error) => !/net::ERR_/.test(error));
  });
});
