/** The examples of docs/gitops.md, with the real tools. */
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { printManifests } from '../../src/install/manifest.ts';
import { configStream, fileSet, folderOf, node } from '../cli/objects.ts';
import { runCli, runProgram } from '../support/cli.ts';
import { REPO } from '../support/environment.ts';
import { pathWithKcc } from '../support/kcc-on-path.ts';
import { describeIf, programPath } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { blocksOf } from './pages.ts';

const block = (language, start) =>
  blocksOf(language).find(([page, text]) => page === 'docs/gitops.md' && text.startsWith(start))[1];

describeIf('git', 'the step for a pull request', () => {
  it('posts the diff, and posts nothing for invalid manifests', async () => {
    const [{ run }] = parse(block('yaml', '- name: Comment'));
    const cwd = tempDir();
    cpSync(join(REPO, 'examples', 'fleet'), join(cwd, 'fleet'), { recursive: true });
    const commit =
      'git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm base';
    expect(await runProgram('sh', ['-c', commit], { cwd })).toMatchObject({ code: 0 });
    const PATH = pathWithKcc({ gh: 'echo "posted to $3:"; cat "$5"' });
    const edit = (from, to) => {
      const file = join(cwd, 'fleet', 'containerd.yaml');
      writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));
      return runProgram('bash', ['-ec', run], {
        cwd,
        env: { PATH, RUNNER_TEMP: tempDir(), BASE: 'HEAD', NUMBER: '7' },
      });
    };
    expect(await edit('pause:3.10', 'pause:3.11')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(
        /posted to 7:\n### kcc diff\n\n\d nodes? would change[^]*\n\+.*pause:3\.11/,
      ),
    });
    expect(await edit('  stream:', '  straem:')).toMatchObject({
      code: 1,
      stdout: expect.not.stringContaining('posted'),
    });
  });
});

describeIf('helm', "kcc's templates in a Helm chart", () => {
  const helm = (template, more = {}) => {
    const chart = {
      'Chart.yaml': 'apiVersion: v2\nname: a\nversion: 1.0.0',
      'values.yaml': 'port: 80',
      ...more,
    };
    const dir = tempDir({ ...chart, 'templates/a.yaml': template });
    return runProgram(programPath('helm'), ['template', dir], { env: { HOME: tempDir() } });
  };
  const printed = block('text', 'apiVersion:');

  it('reach kcc from a raw string, and stop Helm without one', async () => {
    const nodes = folderOf({ ...node('a', {}), status: { capacity: { cpu: '4' } } });
    const { stdout } = await runCli(['render', 'a', '-f', '-', '-f', nodes], {
      input: (await helm(printed)).stdout,
    });
    expect(stdout).toMatch(/"port": 80,\s+"workers": 8/);
    expect((await helm(printed.replace(/{{ `(.*)` }}/, '$1'))).stderr).toContain(
      'function "node" not defined',
    );
  });

  it('pass through values and files untouched', async () => {
    const files = { 'values.yaml': 'a: ${{ node.cpu }}', b: '${{ node.name }}' };
    const { stdout } = await helm('a: {{ .Values.a }}\nb: {{ .Files.Get "b" }}', files);
    expect(parse(stdout)).toEqual({ a: '${{ node.cpu }}', b: '${{ node.name }}' });
  });
});

describeIf('kustomize', "kustomize's namePrefix", () => {
  const streams = printManifests([configStream('app', { onChange: [{ systemd: { unit: 'app' } }] })]);
  const targets = printManifests([fileSet('base', 'app', {})]);
  async function actionsWith(files) {
    const { stdout: input } = await runProgram(programPath('kustomize'), ['build', tempDir(files)]);
    expect(input).toContain('name: prod-base');
    const args = ['diff', '-f', '-', '--base', folderOf(node('a', {})), '-o', 'json'];
    return JSON.parse((await runCli(args, { input })).stdout).groups[0].actions;
  }

  it('parts a target from its stream, unless the stream is kept outside', async () => {
    const together = {
      'kustomization.yaml': 'namePrefix: prod-\nresources: [all.yaml]',
      'all.yaml': `${streams}---\n${targets}`,
    };
    const apart = {
      'kustomization.yaml': block('yaml', '# kustomization.yaml'),
      'streams.yaml': streams,
      'targets/kustomization.yaml': block('yaml', '# targets/kustomization.yaml'),
      'targets/targets.yaml': targets,
    };
    expect(await Promise.all([together, apart].map(actionsWith))).toEqual([[], ['systemd restart app']]);
  });
});
