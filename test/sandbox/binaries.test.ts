import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { findBinaries, findOrInstallBinaries } from '../../src/sandbox/control-plane/binaries.ts';
import { envtestArchive } from '../../src/sandbox/control-plane/envtest.ts';
import { SHARED } from '../support/environment.ts';
import { describeIf, describeShared } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';

function programs(files) {
  const dir = tempDir(files);
  for (const name of Object.keys(files)) chmodSync(join(dir, name), 0o755);
  return dir;
}

const all = (text, prefix = '') =>
  Object.fromEntries(['etcd', 'kube-apiserver', 'kubectl'].map((name) => [prefix + name, text]));

it('looks in KUBEBUILDER_ASSETS, then on PATH, then in the cache, for programs only', () => {
  const [assets, onPath, cache] = [
    programs({ etcd: '' }),
    programs({ etcd: '', 'kube-apiserver': '' }),
    programs(all('')),
  ];
  const decoys = tempDir({ 'kube-apiserver': 'not executable', 'kubectl/file': '' });
  expect(findBinaries({ KUBEBUILDER_ASSETS: assets, PATH: `${decoys}:${onPath}` }, cache)).toEqual({
    etcd: join(assets, 'etcd'),
    apiServer: join(onPath, 'kube-apiserver'),
    kubectl: join(cache, 'kubectl'),
  });
});

it("prefers the server's own kubectl to one that comes earlier", () => {
  const [other, cache] = [programs({ kubectl: '' }), programs(all(''))];
  expect(findBinaries({ KUBEBUILDER_ASSETS: other, PATH: other }, cache).kubectl).toBe(
    join(cache, 'kubectl'),
  );
});

describeIf('tar', 'installing the control plane', () => {
  async function served() {
    const tree = programs(all('downloaded', 'controller-tools/envtest/'));
    const bytes = execFileSync('tar', ['-czf', '-', '-C', tree, 'controller-tools']);
    const requests = [];
    const server = createServer((request, response) => {
      requests.push(request.url);
      response.writeHead(request.url === '/envtest.tar.gz' ? 200 : 404).end(bytes);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${server.address().port}/envtest.tar.gz`;
    const archive = { url, sha512: createHash('sha512').update(bytes).digest('hex') };
    return { requests, archive, options: { env: {}, cacheDir: join(tempDir(), 'cache'), archive } };
  }

  it('downloads once, and bears two installs at a time', async () => {
    const { requests, options } = await served();
    const [{ apiServer }] = await Promise.all([
      findOrInstallBinaries(options),
      findOrInstallBinaries(options),
    ]);
    await findOrInstallBinaries(options);
    expect([readFileSync(apiServer, 'utf8'), requests.length]).toEqual(['downloaded', 2]);
    expect(readdirSync(dirname(options.cacheDir))).toEqual(['cache']);
  });

  it.each([
    [(archive) => ({ ...archive, sha512: '0'.repeat(128) }), "doesn't have the expected SHA-512"],
    [(archive) => ({ ...archive, url: `${archive.url}.moved` }), 'answered 404'],
  ])('keeps nothing of a bad download (%#)', async (spoil, cause) => {
    const { archive, options } = await served();
    await expect(findOrInstallBinaries({ ...options, archive: spoil(archive) })).rejects.toThrow(
      `${cause}): put them on PATH`,
    );
    expect(readdirSync(dirname(options.cacheDir))).toEqual([]);
  });

  it('prefers conda, and downloads when that fails', async () => {
    const { requests, options } = await served();
    const packages = programs(all('from conda', 'bin/'));
    const working = programs({
      micromamba: `#!/bin/sh\nwhile [ "$1" != -p ]; do shift; done\n/bin/cp -R '${packages}' "$2"\n`,
    });
    const first = await findOrInstallBinaries({ ...options, env: { PATH: working } });
    expect([readFileSync(first.etcd, 'utf8'), requests]).toEqual(['from conda', []]);
    const env = { PATH: programs({ conda: '#!/bin/sh\nexit 1\n' }) };
    const second = await findOrInstallBinaries({ ...options, env, cacheDir: join(tempDir(), 'cache') });
    expect(readFileSync(second.etcd, 'utf8')).toBe('downloaded');
  });
});

describeShared('the envtest archives', () => {
  it('have the published addresses and checksums', () => {
    const published = JSON.parse(readFileSync(join(SHARED, 'envtest-v1.34.1.json'), 'utf8'));
    const ours = ['darwin', 'linux'].flatMap((os) =>
      ['x64', 'arm64'].map((arch) => envtestArchive(os, arch)),
    );
    expect(ours).toEqual(Object.values(published));
  });
});
