import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { applyEdits } from '../../src/ui/patch.ts';
import { fileSet, folderOf, node } from '../cli/objects.ts';
import { urlOf } from '../support/browser.ts';
import { runCli, startCli } from '../support/cli.ts';

describe("kcc ui's server", () => {
  let [ui, url, folder] = [];
  beforeAll(async () => {
    const nodes = Array.from({ length: 200 }, (_, i) =>
      node(`n${i}`, { pool: i === 7 ? 'changing' : 'gpu' }),
    );
    folder = folderOf(...nodes, fileSet('app', 'app', { a: 1 }, { nodeLabelSelector: 'pool=gpu' }));
    ui = startCli(['ui', '-f', folder]);
    url = new URL(await urlOf(ui));
  });
  afterAll(async () => expect(await ui.stop()).toBe(0));

  const ask = async (path, options) =>
    (await once(request(new URL(path, url), options).end(), 'response'))[0];
  const statusOf = async (path, options) => (await ask(path, options)).resume().statusCode;

  it('answers only with its token, to a name of loopback, and to GET', async () => {
    expect(await statusOf('')).toBe(200);
    expect(await statusOf('', { headers: { host: 'localhost:9000' } })).toBe(200);
    for (const path of ['/', '/events', `/${'0'.repeat(32)}/events`, `${url.pathname.slice(0, -2)}/`])
      expect(await statusOf(path), path).toBe(403);
    for (const host of ['example.com', 'localhost.example.com', `127.0.0.1.example.com:${url.port}`])
      expect(await statusOf('events', { headers: { host } }), host).toBe(403);
    expect(await statusOf('events', { method: 'POST' })).toBe(405);
    expect(await statusOf('kcc.js')).toBe(404);
  });

  it('lets the page load nothing from elsewhere, and pass its address to nobody', async () => {
    const { headers } = (await ask('')).resume();
    expect(headers['content-security-policy']).toMatch(
      /^default-src 'none';.*script-src 'self';.*require-trusted-types-for/,
    );
    expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http/);
    expect(headers).toMatchObject({ 'referrer-policy': 'no-referrer', 'cache-control': 'no-store' });
  });

  it('sends a screen once, and then only what changes', async () => {
    const response = await ask('events?screen=fleet');
    const sizes = new Map();
    let frame;
    for await (const line of createInterface(response)) {
      if (!line.startsWith('data: ')) continue;
      frame = applyEdits(frame, JSON.parse(line.slice(6)));
      const ready = frame.view?.streams[0].ready;
      if (ready === undefined || sizes.has(ready)) continue;
      sizes.set(ready, line.length);
      if (ready === 200) break;
      const file = join(folder, 'fleet.yaml');
      writeFileSync(file, readFileSync(file, 'utf8').replace('changing', 'gpu'));
    }
    response.destroy();
    expect(frame.view.map.groups[0].cells[7]).toEqual({ node: 'n7', phase: 'ready', winner: 0 });
    expect(sizes.get(200)).toBeLessThan(sizes.get(199) / 20);
  });

  it('refuses a port that is taken or is none, and standard input', async () => {
    const errors = await Promise.all(
      [
        ['--port', url.port],
        ['--port', '65536'],
        ['-f', '-'],
      ].map((flags) => runCli(['ui', '-f', folder, ...flags])),
    );
    expect(errors).toMatchObject(
      [/another program has that port/, /from 0 to 65535/, /can't read -/].map((cause) => ({
        code: 2,
        stderr: expect.stringMatching(cause),
      })),
    );
  });
});
