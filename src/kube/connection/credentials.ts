/** Turns a kubeconfig's context into what each request carries: certificates and headers. */
import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import { messageOf } from '../../api/result.ts';
import type { Context, UserEntry } from './kubeconfig.ts';
import { connectionPool } from './pool.ts';
import type { Endpoint } from './transport.ts';

/** What proves who the user is. */
export interface Identity {
  authorization?: string;
  cert?: string;
  key?: string;
  /** How long it may be used. Without this, it is read again after a short while. */
  lifetimeMs?: number;
}

export function contextEndpoint(context: Context, env: NodeJS.ProcessEnv): Endpoint {
  const { cluster, user, userName, namespace } = context;
  const { server } = cluster;
  const impersonation = impersonationOf(context);
  const pool = connectionPool({
    server,
    env,
    proxyUrl: cluster['proxy-url'],
    serverName: cluster['tls-server-name'],
    insecure: cluster['insecure-skip-tls-verify'] === true,
  });
  let provided: (() => Promise<Identity>) | undefined;

  async function identify(ca: string | undefined): Promise<Identity> {
    // Like kubectl, it sends no secret in the clear.
    if (server.startsWith('http:')) return {};
    const stored = await storedIdentity(user);
    if (user['auth-provider']) {
      provided ??= await (await import('./auth-provider.ts')).authProvider(context);
      return { ...stored, ...(await provided()) };
    }
    if (!user.exec || stored.authorization || stored.cert) return stored;
    return (await import('./exec-plugin.ts')).runPlugin(user.exec, cluster, ca, env);
  }

  return {
    server,
    namespace,
    async authenticate() {
      const ca = await pem(cluster['certificate-authority-data'], cluster['certificate-authority']).catch(
        failure("can't read the cluster's certificate authority"),
      );
      const { authorization, cert, key, lifetimeMs } = await identify(ca).catch(
        failure(`can't get the credentials of user "${userName}"`),
      );
      const agent = await pool({ ca, cert, key }).catch(failure(`can't prepare a connection to ${server}`));
      return { agent, headers: { ...impersonation, ...(authorization && { authorization }) }, lifetimeMs };
    },
  };
}

function failure(what: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`${what}: ${messageOf(cause).trim()}`, { cause });
  };
}

async function pem(base64: string | undefined, file: string | undefined): Promise<string | undefined> {
  return base64 ? Buffer.from(base64, 'base64').toString() : file && readFile(file, 'utf8');
}

async function storedIdentity(user: UserEntry): Promise<Identity> {
  const { username = '', password = '' } = user;
  const token = await tokenOf(user);
  const basic = username + password && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  return {
    authorization: token ? `Bearer ${token}` : basic,
    cert: await pem(user['client-certificate-data'], user['client-certificate']),
    key: await pem(user['client-key-data'], user['client-key']),
  };
}

/** The file wins, as long as it can be read. */
async function tokenOf({ token, tokenFile }: UserEntry): Promise<string | undefined> {
  if (!tokenFile) return token;
  try {
    return (await readFile(tokenFile, 'utf8')).trim() || token;
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

function impersonationOf({ user, userName }: Context): OutgoingHttpHeaders {
  const { as, 'as-uid': uid, 'as-groups': groups = [], 'as-user-extra': extra = {} } = user;
  const headers: OutgoingHttpHeaders = {
    ...(uid && { 'impersonate-uid': asBytes(uid) }),
    ...(groups.length > 0 && { 'impersonate-group': groups.map(asBytes) }),
  };
  for (const [key, values] of Object.entries(extra))
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values.map(asBytes);
  if (as) return { 'impersonate-user': asBytes(as), ...headers };
  // To go on would be to act with the user's own rights, which may be far greater.
  if (Object.keys(headers).length > 0)
    throw new Error(
      `the kubeconfig's user "${userName}" has as-uid, as-groups or as-user-extra: it needs "as" too`,
    );
  return {};
}

/** Node writes a header as Latin-1, and the API server reads UTF-8. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}
