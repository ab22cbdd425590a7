/** A registry with a private CA and no images. On the nodes of one rig, several host names lead to it. */
import { once } from 'node:events';
import { createServer } from 'node:https';
import { PODS } from '../../src/api/names.ts';
import { soon } from './rig/programs.ts';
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

export async function startRegistry({ nodes, site, cluster: { client } }) {
  const [ca, cert, key] = await certificatesFrom(nodes[0]);
  const requests = [];
  const server = createServer({ cert, key }, ({ url, headers }, response) => {
    requests.push({ url, host: headers.host });
    response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await site.relay(GATEWAY, 443, server.address().port);
  for (const node of nodes)
    await node.write('/etc/hosts', `${node.read('/etc/hosts')}${GATEWAY} ${HOSTS.join(' ')}\n`);

  /** Has the kubelet pull an image. Returns the error, and the hosts that containerd asked, in order. */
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
      const { waiting } = (await client.get(PODS, metadata)).status.containerStatuses[0].state;
      return waiting.message?.includes('failed to') === true && waiting.message;
    });
    await client.delete(PODS, metadata);
    const path = `/v2/${image.replace(/^.*?\//, '')}/`;
    const asked = requests.filter(({ url }) => url.startsWith(path)).map(({ host }) => host);
    return { error, asked: [...new Set(asked)] };
  }

  return { ca, pull, stop: () => server.close().closeAllConnections() };
}
