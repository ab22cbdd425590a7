/**
 * A registry with a private CA. On the nodes of one rig, several host names lead to it. It has images only beneath
 * private/, where it wants a password.
 */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { PODS } from '../../src/api/names.ts';
import { runProgram } from '../support/cli.ts';
import { tempDir } from '../support/temp-dir.ts';
import { buildImages, SHELL_IMAGE } from './rig/images.ts';
import { outputOf, soon } from './rig/programs.ts';
import { GATEWAY } from './rig/site.ts';

const HOSTS = ['registry.example.com', 'mirror.example.com', 'fallback.example.com', 'registry-1.docker.io'];

/** With the node's openssl, so that this machine needs none. */
async function certificatesFrom(node) {
  const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-noenc'];
  const issue = (name, ...args) =>
    node.run(
      'openssl',
      'req',
      '-x509',
      ...newKey,
      '-subj',
      `/CN=${name}`,
      '-keyout',
      `/root/${name}.key`,
      '-out',
      `/root/${name}.crt`,
      ...args,
    );
  const names = `subjectAltName=${HOSTS.map((host) => `DNS:${host}`).join()}`;
  await issue('ca');
  await issue('server', '-CA', '/root/ca.crt', '-CAkey', '/root/ca.key', '-addext', names);
  return ['ca.crt', 'server.crt', 'server.key'].map((file) => node.read(`/root/${file}`));
}

const OCI = 'application/vnd.oci.image';

/** Gives a function that answers for the shell's image. Each name has a config of its own, so that no node has it already. */
async function shellImages() {
  const dir = tempDir();
  const archive = join(await buildImages(), `${SHELL_IMAGE.replace(/\W/g, '-')}.tar`);
  outputOf(await runProgram('tar', ['-xf', archive, '-C', dir]));
  const [{ Config, Layers }] = JSON.parse(readFileSync(join(dir, 'manifest.json'), 'utf8'));
  const blobs = new Map();
  const stored = (mediaType, body) => {
    const digest = `sha256:${createHash('sha256').update(body).digest('hex')}`;
    blobs.set(digest, { mediaType, digest, body });
    return { mediaType, digest, size: Buffer.byteLength(body) };
  };
  const layers = Layers.map((file) => stored(`${OCI}.layer.v1.tar`, readFileSync(join(dir, file))));
  return (name, reference) => {
    const settings = { ...JSON.parse(readFileSync(join(dir, Config), 'utf8')), author: name };
    const config = stored(`${OCI}.config.v1+json`, JSON.stringify(settings));
    const mediaType = `${OCI}.manifest.v1+json`;
    const { digest } = stored(mediaType, JSON.stringify({ schemaVersion: 2, mediaType, config, layers }));
    return blobs.get(reference.startsWith('sha256:') ? reference : digest);
  };
}

export async function startRegistry({ nodes, site, cluster: { client } }) {
  const [ca, cert, key] = await certificatesFrom(nodes[0]);
  const requests = [];
  const [find, account] = [await shellImages(), { username: 'nodes', password: '' }];
  const server = createServer({ cert, key }, ({ url, headers }, response) => {
    requests.push({ url, host: headers.host });
    const [, name, reference] = /^\/v2\/(private\/[^/]+)\/\w+\/([^?]+)/.exec(url) ?? [];
    if (!name) return response.writeHead(404).end();
    if (headers.authorization !== `Basic ${btoa(`${account.username}:${account.password}`)}`)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="private"' }).end();
    const { mediaType, digest, body } = find(name, reference);
    const about = {
      'content-type': mediaType,
      'content-length': Buffer.byteLength(body),
      'docker-content-digest': digest,
    };
    response.writeHead(200, about).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await site.relay(GATEWAY, 443, server.address().port);
  for (const node of nodes)
    await node.write('/etc/hosts', `${node.read('/etc/hosts')}${GATEWAY} ${HOSTS.join(' ')}\n`);

  /** Has the kubelet pull an image. Returns the error, unless its container runs, and the hosts that containerd asked, in order. */
  async function pull(node, image) {
    const { metadata } = await client.create(PODS, {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { generateName: 'puller-', namespace: 'default' },
      spec: {
        nodeName: node.name,
        terminationGracePeriodSeconds: 0,
        containers: [{ name: 'app', image: `${image}:1` }],
      },
    });
    const error = await soon(async () => {
      const { waiting, running } = (await client.get(PODS, metadata)).status.containerStatuses[0].state;
      if (running) return undefined;
      return waiting.message?.includes('failed to') === true && waiting.message;
    });
    await client.delete(PODS, metadata);
    const path = `/v2/${image.replace(/^.*?\//, '')}/`;
    const asked = requests.filter(({ url }) => url.startsWith(path)).map(({ host }) => host);
    return { error, asked: [...new Set(asked)] };
  }

  return { ca, account, pull, stop: () => server.close().closeAllConnections() };
}
