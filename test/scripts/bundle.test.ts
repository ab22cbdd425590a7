import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import module from 'node:module';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runCli, runProgram } from '../support/cli.ts';
import { cliPath, REPO } from '../support/environment.ts';
import { tempDir } from '../support/temp-dir.ts';

const built = (name) => readFileSync(join(dirname(cliPath()), name), 'utf8');

describe('the build', () => {
  it('lists in CycloneDX every library that the source maps name, at its installed version', () => {
    const { bomFormat, components } = JSON.parse(built('kcc.cdx.json'));
    const maps = readdirSync(dirname(cliPath())).filter((name) => name.endsWith('.map'));
    const mapped = maps
      .flatMap((name) => JSON.parse(built(name)).sources)
      .flatMap((source) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(source)?.[1] ?? []);
    const { version } = JSON.parse(
      readFileSync(join(REPO, 'node_modules/@exodus/bytes/package.json'), 'utf8'),
    );
    expect(bomFormat).toBe('CycloneDX');
    expect(mapped).toContain('zod');
    expect(components.map(({ name }) => name)).toEqual(expect.arrayContaining([...new Set(mapped)]));
    expect(components.map(({ purl }) => purl)).toContain(`pkg:npm/%40exodus/bytes@${version}`);
  });

  it('gives the licence of each of those libraries, with its text', () => {
    const licenses = built('THIRD-PARTY-LICENSES');
    const { components } = JSON.parse(built('kcc.cdx.json'));
    expect(licenses.match(/(?<=^==== )\S+ \S+/gm)).toEqual(
      components.map(({ name, version }) => `${name} ${version}`),
    );
    expect(licenses).toContain(readFileSync(join(REPO, 'node_modules/zod/LICENSE'), 'utf8').trim());
  });

  it("lists the page's libraries too, and keeps the page and its server in one chunk that is loaded on demand", () => {
    const names = JSON.parse(built('kcc.cdx.json')).components.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(['preact', 'hono']));
    const chunks = readdirSync(dirname(cliPath())).filter((name) => name.endsWith('.js'));
    const holders = chunks.filter((name) => /<!doctype html>|text\/event-stream/.test(built(name)));
    expect(holders).toEqual([expect.stringMatching(/^server-/)]);
    expect(chunks.filter((name) => built(name).includes(`./${holders[0]}`))).toHaveLength(1);
  });

  it('gives stack traces by source file and line under --enable-source-maps', async () => {
    const tracer = join(tempDir(), 'trace.cjs');
    writeFileSync(tracer, 'process.stdout.write = () => console.error(new Error().stack);');
    const args = ['--enable-source-maps', '-r', tracer, cliPath(), 'init', 'type', 'ProxyConfig'];
    const { stderr } = await runProgram(process.execPath, args);
    const lines = readFileSync(join(REPO, 'src/cli/init.ts'), 'utf8').split('\n');
    expect(stderr).toContain(
      `src/cli/init.ts:${lines.findIndex((line) => line.includes('stdout.write')) + 1}:`,
    );
  });

  it.skipIf(!('enableCompileCache' in module)).each([
    ['explain', true],
    ['agent', false],
  ])("keeps Node's compile cache for %s in the user's own folder: %s", async (command, cached) => {
    const env = { XDG_CACHE_HOME: tempDir(), NODE_COMPILE_CACHE: undefined };
    expect((await runCli([command, '--help'], { env })).code).toBe(0);
    expect(existsSync(join(env.XDG_CACHE_HOME, 'kcc', 'compiled'))).toBe(cached);
  });
});
