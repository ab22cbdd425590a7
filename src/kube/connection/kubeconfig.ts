import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { User } from '@kubernetes/client-node/dist/config_types.js';
import { messageOf } from '../../api/result.ts';
import type { Credentials, Endpoint } from './transport.ts';

type UserEntry = User & { tokenFile?: string };

/** Merges the files as kubectl does: the first to define a name, or the current context, wins. */
export async function kubeconfigEndpoint(
  files: string[],
  contextName: string | undefined,
): Promise<Endpoint> {
  const configs = await Promise.all(files.map(load));
  const where = files.join(', ');
  const name = contextName ?? configs.find((c) => c.currentContext)?.currentContext;
  const contexts = configs.flatMap((c) => c.contexts);
  const context = contexts.find((c) => c.name === name);
  if (!context) {
    const problem = name ? `no context "${name}"` : 'no current context';
    const known = contexts.map((c) => c.name).join(', ');
    throw new Error(
      `${where} has ${problem}: ${known ? `pass --context with one of ${known}` : 'it names no cluster'}`,
    );
  }
  const cluster = configs.flatMap((c) => c.clusters).find((c) => c.name === context.cluster);
  if (!cluster)
    throw new Error(`${where} has no cluster "${context.cluster}", which context "${name}" names`);
  const user: UserEntry = configs.flatMap((c) => c.users).find((u) => u.name === context.user) ?? {
    name: '',
  };
  const server = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  if (!URL.canParse(server)) throw new Error(`${where}: the server "${cluster.server}" is not a URL`);

  const config = new KubeConfig();
  // The library refuses plain HTTP, as `kubectl proxy` serves, unless told to skip a check that doesn't apply.
  const skipTLSVerify = cluster.skipTLSVerify || server.startsWith('http:');
  config.loadFromClusterAndUser({ ...cluster, server, skipTLSVerify }, user);
  return { server, namespace: context.namespace ?? 'default', authenticate: authenticator(config, user) };
}

async function load(file: string): Promise<KubeConfig> {
  const config = new KubeConfig();
  try {
    const text = await readFile(file, 'utf8');
    if (text.trim() === '') return config;
    config.loadFromString(text);
    config.makePathsAbsolute(dirname(file));
    const tokenFiles = await tokenFilesIn(text);
    config.users = config.users.map((user) => withPaths(user, tokenFiles.get(user.name), dirname(file)));
    return config;
  } catch (error) {
    // A YAML error goes on to quote the file, which holds secrets.
    throw new Error(`can't read the kubeconfig ${file}: ${messageOf(error).split('\n')[0]}`, {
      cause: error,
    });
  }
}

/** The library drops `tokenFile`. A second YAML parser costs memory, so it is loaded only for this. */
async function tokenFilesIn(text: string): Promise<Map<string, string | undefined>> {
  if (!text.includes('tokenFile')) return new Map();
  const { default: yaml } = await import('yaml');
  const { users } = yaml.parse(text) as { users?: { name: string; user?: { tokenFile?: string } }[] };
  return new Map(users?.map(({ name, user }) => [name, user?.tokenFile]));
}

/** Relative paths count from the kubeconfig's folder. A bare command is looked for on PATH. */
function withPaths(user: User, tokenFile: string | undefined, dir: string): UserEntry {
  const exec = user.exec as { command?: string; apiVersion?: string; env?: object[] | null } | undefined;
  const info = { kind: 'ExecCredential', apiVersion: exec?.apiVersion, spec: { interactive: false } };
  return {
    ...user,
    tokenFile: tokenFile && resolve(dir, tokenFile),
    exec: exec && {
      ...exec,
      command: exec.command?.includes('/') ? resolve(dir, exec.command) : exec.command,
      env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) }],
    },
  };
}

function authenticator(config: KubeConfig, user: UserEntry): () => Promise<Credentials> {
  let pool: { agent: Agent; certificates: string } | undefined;
  return async () => {
    const options: RequestOptions = {};
    const headers: OutgoingHttpHeaders = {};
    try {
      await config.applyToHTTPSOptions(options);
      Object.assign(headers, options.headers);
      if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
      if (user.tokenFile) headers.Authorization = `Bearer ${(await readFile(user.tokenFile, 'utf8')).trim()}`;
    } catch (error) {
      throw new Error(`can't get the credentials of user "${user.name}": ${messageOf(error).trim()}`, {
        cause: error,
      });
    }
    // The library makes a new agent each time, which keeps no connection alive.
    const certificates = [options.ca, options.cert].join();
    if (pool?.certificates !== certificates) {
      pool = { agent: Object.assign(options.agent as Agent, { keepAlive: true }), certificates };
    }
    return { agent: pool.agent, headers };
  };
}
