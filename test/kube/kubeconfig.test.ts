/** kubectl and our client are given the same kubeconfig, and must tell a server the same things. */
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connect } from '../../src/kube/connection/connect.ts';
import { proxyFor } from '../../src/kube/connection/proxy-choice.ts';
import { runProgram } from '../support/cli.ts';
import { cliPath, controlPlaneBinaries } from '../support/environment.ts';
import { describeIf, matchingKubectl } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { makeCertificates, startServers } from './echo-server.ts';

const V1 = 'client.authentication.k8s.io/v1';
const UNSET = [
  'HTTPS_PROXY',
  'HTTP_PROXY',
  'NO_PROXY',
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'NODE_EXTRA_CA_CERTS',
];
const CLEAN = Object.fromEntries(
  UNSET.flatMap((name) => [name, name.toLowerCase()]).map((name) => [name, '']),
);
const REFUSED = 'refused';
const bearer = (token) => ({ authorization: [`Bearer ${token}`] });
const credential = (status) => JSON.stringify({ apiVersion: V1, kind: 'ExecCredential', status });
const exec = (more = {}) => ({
  apiVersion: V1,
  command: './plugin',
  interactiveMode: 'IfAvailable',
  ...more,
});
/** A script's line that prints a token, in which the shell expands variables. */
const printing = (token) => `cat <<END\n${credential({ token })}\nEND`;

describeIf([matchingKubectl(), 'openssl', 'script'], 'a kubeconfig, for kubectl and for kcc', () => {
  let certificates, servers;
  beforeAll(async () => {
    servers = await startServers((certificates = makeCertificates()));
  });
  afterAll(() => servers.close());

  const read = (name) => readFileSync(join(certificates, name), 'utf8');
  /** `<tls>` becomes that server's port, `<dir>` the kubeconfig's folder, and `<root.crt>` that file in base64. */
  const filled = (text, dir) =>
    text.replace(/<([\w.]+)>/g, (_, name) =>
      name === 'dir' ? dir : (servers.ports[name] ?? btoa(read(name))),
    );

  function setUp({ cluster = {}, user = {}, more = {}, env = {}, plugin = '', text = undefined }) {
    const dir = tempDir({ token: 'filed\n', plugin: `#!/bin/sh\ncd "$(dirname "$0")"\n${plugin}\n` });
    cpSync(certificates, dir, { recursive: true });
    chmodSync(join(dir, 'plugin'), 0o755);
    const usual = { server: 'https://127.0.0.1:<tls>', 'certificate-authority': 'root.crt' };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'c',
      contexts: [...(more.contexts ?? []), { name: 'c', context: { cluster: 'c', user: 'u' } }],
      clusters: [...(more.clusters ?? []), { name: 'c', cluster: { ...usual, ...cluster } }],
      // With no credentials at all, kubectl would ask for a password.
      users: [...(more.users ?? []), { name: 'u', user: Object.keys(user).length ? user : { token: 't' } }],
    };
    const kubeconfig = join(dir, 'config');
    writeFileSync(kubeconfig, filled(text ?? JSON.stringify(config), dir));
    const given = JSON.parse(filled(JSON.stringify(env), dir));
    return { dir, kubeconfig, env: { ...CLEAN, PATH: process.env.PATH, HOME: dir, ...given } };
  }

  const kubectlArgs = (kubeconfig) => ['--kubeconfig', kubeconfig, 'get', '--raw', '/echo'];
  async function kubectl({ kubeconfig, env }) {
    const { code, stdout } = await runProgram(controlPlaneBinaries().kubectl, kubectlArgs(kubeconfig), {
      env,
    });
    return code === 0 ? JSON.parse(stdout) : REFUSED;
  }
  const echo = (client) => client.request('GET', '/echo', { retry: false });
  async function using(options, use = echo) {
    const client = await connect(options);
    return use(client).finally(() => client.close());
  }
  const kcc = (options) => using(options).catch(() => REFUSED);

  const plain = bearer('t');
  const noCa = { 'certificate-authority': undefined };
  // Go exempts loopback from a proxy. This address isn't exempt, and reaches loopback all the same.
  const remote = { server: 'https://0.0.0.0:<tls>' };
  const named = { server: 'https://api.test:<tls>' };
  const proxy = 'http://127.0.0.1:<proxy>';

  it.concurrent.each([
    ['an intermediate authority', { cluster: { 'certificate-authority': 'intermediate.crt' } }, plain],
    [
      'an authority as data',
      { cluster: { ...noCa, 'certificate-authority-data': '<intermediate.crt>' } },
      plain,
    ],
    ['the wrong authority', { cluster: { 'certificate-authority': 'stranger.crt' } }, REFUSED],
    ['no authority', { cluster: noCa }, REFUSED],
    ["an authority in the system's file", { cluster: noCa, env: { SSL_CERT_FILE: '<dir>/root.crt' } }, plain],
    ["an authority in the system's folder", { cluster: noCa, env: { SSL_CERT_DIR: '<dir>' } }, plain],
    [
      'the wrong authority, though the system has the right one',
      { cluster: { 'certificate-authority': 'stranger.crt' }, env: { SSL_CERT_FILE: '<dir>/root.crt' } },
      REFUSED,
    ],
    ['a server name', { cluster: { 'tls-server-name': 'api.test' } }, plain],
    ['the wrong server name', { cluster: { 'tls-server-name': 'other.test' } }, REFUSED],
    ['plain HTTP, which carries no secret', { cluster: { server: 'http://127.0.0.1:<plain>' } }, {}],
    [
      'YAML 1.1, with nulls and an anchor',
      {
        text: `current-context: c
contexts: [{name: c, context: {cluster: c, user: u, namespace: null}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:<tls>", insecure-skip-tls-verify: yes}}]
users: [{name: base, user: &base {token: 2026-01-01}}, {name: u, user: {<<: *base, exec: null}}]`,
      },
      bearer('2026-01-01'),
    ],
    [
      'unused entries that are incomplete',
      {
        more: {
          contexts: [{ name: 'x', context: { cluster: '', user: '' } }, { name: 'y' }],
          clusters: [{ name: 'x', cluster: {} }],
          users: [{ name: 'x', user: { 'client-key': 'gone' } }],
        },
      },
      plain,
    ],
    ['a token and its file', { user: { token: 't', tokenFile: 'token' } }, bearer('filed')],
    ['a password', { user: { username: 'a', password: 'b' } }, { authorization: ['Basic YTpi'] }],
    [
      'a client certificate',
      { user: { 'client-certificate': 'client.crt', 'client-key-data': '<client.key>' } },
      { client: 'client' },
    ],
    [
      'impersonation',
      {
        user: {
          token: 't',
          as: 'zoë',
          'as-uid': '7',
          'as-groups': ['a', 'b,c'],
          'as-user-extra': { 'x.io/y': ['1', '2'] },
        },
      },
      {
        ...plain,
        'impersonate-user': [Buffer.from('zoë').toString('latin1')],
        'impersonate-uid': ['7'],
        'impersonate-group': ['a', 'b,c'],
        'impersonate-extra-x.io%2fy': ['1', '2'],
      },
    ],
    ['groups with no user to impersonate', { user: { token: 't', 'as-groups': ['a'] } }, REFUSED],
    [
      "a plugin's arguments and variables",
      { user: { exec: exec({ args: ['a b'], env: [{ name: 'V', value: 'v' }] }) }, plugin: printing('$1$V') },
      bearer('a bv'),
    ],
    ['a plugin beside a token', { user: { token: 't', exec: exec() }, plugin: 'exit 1' }, plain],
    ['a plugin that fails', { user: { exec: exec() }, plugin: `${printing('x')}\nexit 1` }, REFUSED],
    ['a plugin that prints no credential', { user: { exec: exec() }, plugin: 'echo hello' }, REFUSED],
    [
      'a plugin that needs a terminal',
      { user: { exec: exec({ interactiveMode: 'Always' }) }, plugin: printing('x') },
      REFUSED,
    ],
    ['HTTPS_PROXY', { cluster: named, env: { HTTPS_PROXY: proxy } }, { ...plain, via: 'http api.test' }],
    [
      'https_proxy with a password and no scheme',
      { cluster: remote, env: { https_proxy: 'me:p%40ss@127.0.0.1:<proxy>' } },
      { ...plain, via: 'http me:p@ss@0.0.0.0' },
    ],
    ['HTTPS_PROXY and loopback', { env: { HTTPS_PROXY: proxy } }, plain],
    ['HTTP_PROXY alone', { cluster: remote, env: { HTTP_PROXY: proxy } }, plain],
    [
      'NO_PROXY with a network',
      { cluster: remote, env: { HTTPS_PROXY: proxy, NO_PROXY: 'a, 0.0.0.0/8' } },
      plain,
    ],
    [
      'NO_PROXY with another port',
      { cluster: remote, env: { HTTPS_PROXY: proxy, NO_PROXY: '0.0.0.0:1' } },
      { ...plain, via: 'http 0.0.0.0' },
    ],
    [
      'a proxy-url, whatever NO_PROXY says',
      { cluster: { 'proxy-url': proxy }, env: { NO_PROXY: '*' } },
      { ...plain, via: 'http 127.0.0.1' },
    ],
    [
      'a proxy that speaks TLS',
      { cluster: { ...named, 'proxy-url': 'https://127.0.0.1:<tlsProxy>' } },
      { ...plain, via: 'https api.test' },
    ],
    [
      'a SOCKS proxy',
      { cluster: { ...named, 'proxy-url': 'socks5://127.0.0.1:<socks>' } },
      { ...plain, via: 'socks api.test' },
    ],
    [
      'a SOCKS proxy and an address',
      { cluster: { 'proxy-url': 'socks5://127.0.0.1:<socks>' } },
      { ...plain, via: 'socks 127.0.0.1' },
    ],
  ])('means the same with %s', async (_, scene, expected) => {
    const options = setUp(scene);
    expect({ kubectl: await kubectl(options), kcc: await kcc(options) }).toEqual({
      kubectl: expected,
      kcc: expected,
    });
  });

  it('means the same with an OIDC token that is still valid', async () => {
    const token = `e30.${Buffer.from('{"exp":99999999999}').toString('base64url')}.x`;
    const config = { 'id-token': token, 'client-id': 'c', 'idp-issuer-url': 'https://127.0.0.1:<tls>' };
    const options = setUp({ user: { 'auth-provider': { name: 'oidc', config } } });
    expect([await kubectl(options), await kcc(options)]).toEqual([bearer(token), bearer(token)]);
  });

  it('tells a plugin the same of the cluster, and takes its certificate', async () => {
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'x', n: 1 } }];
    const status = { clientCertificateData: read('client.crt'), clientKeyData: read('client.key') };
    const options = setUp({
      cluster: { extensions, 'tls-server-name': 'api.test' },
      user: { exec: exec({ provideClusterInfo: true }) },
      plugin: `printenv KUBERNETES_EXEC_INFO > info\ncat <<END\n${credential(status)}\nEND`,
    });
    const seen = async (client) => {
      rmSync(join(options.dir, 'info'), { force: true });
      return [await client(options), JSON.parse(readFileSync(join(options.dir, 'info'), 'utf8'))];
    };
    const theirs = await seen(kubectl);
    expect(theirs).toMatchObject([
      { client: 'client' },
      { spec: { cluster: { config: { audience: 'x' } } } },
    ]);
    expect(await seen(kcc)).toEqual(theirs);
  });

  it('lets a plugin show a login code, and read the answer from the terminal', async () => {
    const plugin = `echo 'your code is 1234' >&2\nread answer\necho "$answer $KUBERNETES_EXEC_INFO" > heard\nexit 1`;
    const heardUnder = async (command) => {
      const { dir, kubeconfig, env } = setUp({ user: { exec: exec() }, plugin });
      const line = command(kubeconfig).map((word) => `'${word}'`);
      const { stdout } = await runProgram('script', ['-qc', line.join(' '), '/dev/null'], {
        env,
        input: 'yes\n'.repeat(9),
      });
      expect(stdout).toContain('your code is 1234');
      return readFileSync(join(dir, 'heard'), 'utf8').trim();
    };
    const theirs = await heardUnder((file) => [controlPlaneBinaries().kubectl, ...kubectlArgs(file)]);
    expect(theirs).toMatch(/^yes .*"interactive":true/);
    expect(await heardUnder((file) => [process.execPath, cliPath(), 'status', '--kubeconfig', file])).toBe(
      theirs,
    );
  });

  it('runs a plugin once more when its token is revoked, however many requests are refused', async () => {
    const plugin = `test -e runs && token=fresh || token=revoked\necho run >> runs\n${printing('$token')}`;
    const options = setUp({ user: { exec: exec() }, plugin });
    const answers = await using(options, (client) => Promise.all([1, 2, 3, 4].map(() => echo(client))));
    expect(answers).toEqual(Array(4).fill(bearer('fresh')));
    expect(readFileSync(join(options.dir, 'runs'), 'utf8')).toBe('run\nrun\n');
  });

  it('runs a plugin again when its token has expired', async () => {
    const expired = credential({ token: 'x', expirationTimestamp: '2020-01-01T00:00:00Z' });
    const options = setUp({ user: { exec: exec() }, plugin: `echo run >> runs\necho '${expired}'` });
    await using(options, (client) => echo(client).then(() => echo(client)));
    expect(readFileSync(join(options.dir, 'runs'), 'utf8')).toBe('run\nrun\n');
  });

  it("gives a missing plugin's install hint", async () => {
    const options = setUp({ user: { exec: exec({ command: './gone', installHint: 'Ask your admin.' }) } });
    await expect(using(options)).rejects.toThrow(/gone ENOENT\nAsk your admin\.$/);
  });

  it("isn't needed in a pod, where an intermediate authority and HTTPS_PROXY count too", async () => {
    const serviceAccountDir = tempDir({ token: 't', namespace: 'n', 'ca.crt': read('intermediate.crt') });
    const { env } = setUp({
      env: { KUBERNETES_SERVICE_HOST: 'api.test', KUBERNETES_SERVICE_PORT: '<tls>', HTTPS_PROXY: proxy },
    });
    expect(await using({ env, serviceAccountDir })).toEqual({ ...plain, via: 'http api.test' });
  });
});

describe('NO_PROXY', () => {
  it.each([
    ['example.com', 'example.com', false],
    ['example.com', 'api.example.com', false],
    ['example.com', 'badexample.com', true],
    ['.example.com', 'example.com', true],
    ['*.Example.com', 'api.example.com', false],
    ['example.com:443', 'example.com', false],
    ['example.com:443', 'example.com:6443', true],
    ['10.96.0.0/12', '10.100.0.1', false],
    ['10.96.0.0/12,10.0.0.0/99,,0.1', '10.0.0.1', true],
    ['fd00::/8', '[fd00::1]', false],
    ['[fd00::1]:6443', '[fd00:0::1]:6443', false],
    ['*', 'example.com', false],
    ['', 'localhost', false],
  ])('of %j sends %s through the proxy: %s', (NO_PROXY, host, proxied) => {
    const env = { HTTPS_PROXY: 'proxy:3128', NO_PROXY };
    expect(proxyFor(new URL(`https://${host}`), undefined, env)?.href).toBe(
      proxied ? 'http://proxy:3128/' : undefined,
    );
  });
});
