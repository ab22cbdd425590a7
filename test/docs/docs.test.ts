import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runCli } from '../support/cli.ts';
import { REPO } from '../support/environment.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { blocksOf, PAGES } from './pages.ts';

const prose = (text) => text.replace(/^ *```[^]*?^ *```/gm, '');
const anchorsOf = (text) =>
  [...prose(text).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe('the docs', () => {
  it('link only to pages and headings that exist, and the README to every page', () => {
    const links = [...PAGES].flatMap(([page, text]) =>
      [...prose(text).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
        page,
        to: path ? join(dirname(page), path) : page,
        anchor,
      })),
    );
    const broken = links.filter(
      ({ to, anchor }) =>
        !existsSync(join(REPO, to)) || (anchor && !anchorsOf(PAGES.get(to)).includes(anchor)),
    );
    expect(broken).toEqual([]);
    const listed = links.filter(({ page }) => page === 'README.md').map(({ to }) => to);
    expect([...PAGES.keys()].filter((page) => page.startsWith('docs') && !listed.includes(page))).toEqual([]);
  });

  it('show what commands on the examples print', async () => {
    const shown = blocksOf('console').flatMap(([, block]) =>
      block.split(/^\$ /m).filter((run) => /^kcc .* -f examples\//.test(run)),
    );
    expect(shown.length).toBeGreaterThan(0);
    for (const run of shown) {
      const [command, ...output] = run.split('\n');
      expect((await runCli(command.split(' ').slice(1), { cwd: REPO })).stdout.trim(), command).toBe(
        output.join('\n').trim(),
      );
    }
  });

  it('use only commands and flags that exist', async () => {
    const inline = [...PAGES.values()].flatMap((text) => prose(text).match(/`kcc [^`]*/g) ?? []);
    const blocks = ['sh', 'console'].flatMap(blocksOf).map(([, block]) => block.replaceAll('\\\n', ''));
    const flags = new Map();
    const calls = /^(?:`|\$ )?kcc ((?:rollout|init|create) [a-z]+|[a-z]+)([^|#&\n]*)/gm;
    for (const [, command, rest] of [...inline, ...blocks].join('\n').matchAll(calls)) {
      flags.set(command, [...(flags.get(command) ?? []), ...(rest.match(/(?<= )--?[a-z][-a-z]*/g) ?? [])]);
    }
    expect(flags.size).toBeGreaterThan(10);
    for (const [command, used] of flags) {
      const { stdout } = await runCli([...command.split(' '), '--help']);
      expect(stdout).toContain(`Usage: kcc ${command}`);
      expect(
        used.filter((flag) => !stdout.includes(flag)),
        command,
      ).toEqual([]);
    }
  }, 120_000);

  it('and the alert rules name only metrics that are defined', () => {
    const sources = readdirSync(join(REPO, 'src'), { recursive: true }).filter((path) =>
      path.endsWith('metrics.ts'),
    );
    const defined = sources.map((path) => readFileSync(join(REPO, 'src', path), 'utf8')).join();
    const named = [...PAGES.values(), readFileSync(join(REPO, 'examples/alerts/rules.yaml'), 'utf8')]
      .join()
      .match(/\bkcc_[a-z_]+/g);
    expect(named.filter((name) => !defined.includes(`'${name}'`))).toEqual([]);
  });
});

describeCluster("the docs' manifests", () => {
  const cluster = useCluster({ audit: false });

  it('and the examples pass a dry run on the API server', async () => {
    const blocks = blocksOf('yaml').filter(([, block]) => block.startsWith('apiVersion:'));
    // Those of Flux, Argo CD and kustomize need CRDs or a program of their own.
    const documents = blocks
      .flatMap(([, block]) => block.split(/^---\n/m))
      .filter((one) => !/^apiVersion: \S*(fluxcd|argoproj|kustomize)/.test(one));
    expect(documents.length).toBeGreaterThan(20);
    const namespaces = new Set(documents.join().match(/(?<=namespace: )[-a-z]+/g));
    await cluster.apply(
      [...namespaces].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    );
    const dryRun = ['apply', '--server-side', '--dry-run=server', '-f'];
    expect(await cluster.kubectl([...dryRun, '-'], { input: documents.join('---\n') })).toMatchObject({
      code: 0,
      stderr: '',
    });
    expect(await cluster.kubectl([...dryRun, join(REPO, 'examples/overrides')])).toMatchObject({
      code: 0,
      stderr: '',
    });
  });
});
