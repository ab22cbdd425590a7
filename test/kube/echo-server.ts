/** A TLS server that answers with who asked, and proxies that lead to it. All listen on loopback. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { tempDir } from '../support/temp-dir.ts';

/** `root` signs `intermediate`, which signs `server` and `client`. `stranger` signs nothing. */
export function makeCertificates(): string {
  const cwd = tempDir({ 'openssl.cnf': '[req]\ndistinguished_name = dn\n[dn]\n' });
  const make = (name: string, signer: string | undefined, extension: string) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    const subject = ['-subj', `/CN=${name}`, '-addext', extension, '-out', `${name}.crt`];
    const signing = signer ? ['-CA', `${signer}.crt`, '-CAkey', `${signer}.key`] : [];
    const args = ['req', '-config', 'openssl.cnf', '-x509', ...key, ...subject, ...signing];
    execFileSync('openssl', args, { cwd, stdio: 'pipe' });
  };
  const authority = 'basicConstraints=critical,CA:TRUE';
  make('root', undefined, authority);
  make('stranger', undefined, authority);
  make('intermediate', 'root', authority);
  make('server', 'intermediate', 'subjectAltName=IP:127.0.0.1,IP:0.0.0.0,DNS:api.test');
  make('client', 'intermediate', 'extendedKeyUsage=clientAuth');
  return cwd;
}

export async function startServers(certificates: string) {
  const read = (name: string) => readFileSync(join(certificates, name), 'utf8');
  const identity = { key: read('server.key'), cert: read('server.crt') + read('intermediate.crt') };
  /** Which proxy each connection came through, by its port. */
  const routes = new Map<number | undefined, string>();
  const sockets = new Set<net.Socket>();

  const answer: http.RequestListener = ({ headersDistinct, socket }, response) => {
    const headers = Object.entries(headersDistinct).filter(([name]) =>
      /^(authorization|impersonate-)/.test(name),
    );
    response.statusCode = headersDistinct.authorization?.[0] === 'Bearer revoked' ? 401 : 200;
    response.setHeader('content-type', 'application/json');
    const client = socket.getPeerCertificate?.().subject?.CN;
    response.end(
      JSON.stringify({ ...Object.fromEntries(headers), client, via: routes.get(socket.remotePort) }),
    );
  };

  /** Whatever is asked for, it leads to the TLS server. */
  function tunnel(socket, route: string, reply: string | Buffer) {
    const onward = net.connect(ports.tls, '127.0.0.1', () => {
      routes.set(onward.localPort, route.replace(`:${ports.tls}`, ''));
      onward.on('close', routes.delete.bind(routes, onward.localPort));
      socket.write(reply);
      pipeline(socket, onward, socket, () => undefined);
    });
  }
  const onConnect = (kind: string) => (request, socket) => {
    const login = atob(request.headers['proxy-authorization']?.replace('Basic ', '') ?? '');
    tunnel(socket, `${kind} ${login && `${login}@`}${request.url}`, 'HTTP/1.1 200 OK\r\n\r\n');
  };
  const socks = (socket: net.Socket) =>
    socket.once('data', () => {
      socket.write(Buffer.from([5, 0]));
      socket.once('data', (request) => {
        const host = request[3] === 3 ? request.subarray(5, -2).toString() : request.subarray(4, 8).join('.');
        tunnel(socket, `socks ${host}`, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      });
    });

  const servers = {
    tls: https.createServer({ ...identity, requestCert: true, rejectUnauthorized: false }, answer),
    plain: http.createServer(answer),
    proxy: http.createServer().on('connect', onConnect('http')),
    tlsProxy: https.createServer(identity).on('connect', onConnect('https')),
    socks: net.createServer(socks),
  };
  const ports = {} as Record<keyof typeof servers, number>;
  for (const [name, server] of Object.entries(servers)) {
    server.on('connection', (socket) => sockets.add(socket.on('error', () => undefined)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    ports[name] = server.address().port;
  }
  function close() {
    for (const server of Object.values(servers)) server.close();
    for (const socket of sockets) socket.destroy();
  }
  return { ports, close };
}
