import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { NODES } from '../../src/api/names.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import { freePort } from '../../src/sandbox/control-plane/ports.ts';
import { tempDir } from '../support/temp-dir.ts';

const config = (name, port, user = '{}') => `
current-context: ${name}
contexts: [{name: ${name}, context: {cluster: ${name}, user: u, namespace: ns-${name}}}, {name: lost, context: {cluster: gone}}]
clusters: [{name: ${name}, cluster: {server: "https://127.0.0.1:${port}"}}]
users: [{name: u, user: ${user}}]
`;

it('merges a KUBECONFIG list as kubectl does: the first wins, and a missing or empty file is passed over', async () => {
  const dir = tempDir({ a: config('a', 1), b: config('b', 2), empty: '' });
  const env = { KUBECONFIG: ['missing', 'empty', 'a', 'b'].map((file) => join(dir, file)).join(delimiter) };
  expect(await connect({ env })).toMatchObject({ server: 'https://127.0.0.1:1', namespace: 'ns-a' });
  expect(await connect({ env, context: 'b' })).toMatchObject({
    server: 'https://127.0.0.1:2',
    namespace: 'ns-b',
  });
  expect(await connect({ env, kubeconfig: join(dir, 'b') })).toMatchObject({ namespace: 'ns-b' });
});

it("prefers the home folder's kubeconfig to a pod's account", async () => {
  const env = { HOME: tempDir({ '.kube/config': config('a', 1) }), KUBERNETES_SERVICE_HOST: '127.0.0.1' };
  expect(await connect({ env })).toMatchObject({ namespace: 'ns-a' });
});

it.each([
  [{ kubeconfig: 'missing' }, /^no kubeconfig at .*missing: name one with --kubeconfig/],
  [{ kubeconfig: 'broken' }, /^can't read the kubeconfig .*broken: invalid YAML at line 2, column 4$/],
  [{ kubeconfig: 'alias' }, /alias: invalid YAML at line 1, column 9$/],
  [{ kubeconfig: 'empty' }, /has no current context: it names no cluster$/],
  [{ kubeconfig: 'a', context: 'z' }, /has no context "z": pass --context with one of a, lost$/],
  [{ kubeconfig: 'a', context: 'lost' }, /has no cluster "gone", which context "lost" names$/],
])('says what is wrong with %j', async ({ kubeconfig, context }, message) => {
  const broken = { broken: 'token: secret\n  b: [', alias: 'token: *secret' };
  const dir = tempDir({ a: config('a', 1), empty: '', ...broken });
  await expect(connect({ kubeconfig: join(dir, kubeconfig), context })).rejects.toThrow(message);
});

it('says that a pod has no token', async () => {
  const env = { HOME: tempDir(), KUBERNETES_SERVICE_HOST: '127.0.0.1' };
  await expect(connect({ env, serviceAccountDir: tempDir() })).rejects.toThrow(
    'automountServiceAccountToken',
  );
});

it.each([
  ['{}', /^can't reach the API server at https:\/\/127.0.0.1:\d+ \(connect ECONNREFUSED/],
  ['{exec: {command: ./absent}}', /^can't get the credentials of user "u": spawn .*absent ENOENT/],
])(
  'connects without a server, and says at the first request what is wrong with the user %s',
  async (user, message) => {
    const client = await connect({
      kubeconfig: join(tempDir({ a: config('a', await freePort(), user) }), 'a'),
    });
    await expect(client.list(NODES)).rejects.toThrow(message);
  },
);
