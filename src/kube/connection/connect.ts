import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { ClientOptions } from '../call-options.ts';
import { KubeClient } from '../client.ts';
import { connectionPool } from './pool.ts';
import type { Endpoint } from './transport.ts';

export interface ConnectOptions extends ClientOptions {
  kubeconfig?: string;
  context?: string;
  env?: NodeJS.ProcessEnv;
  /** Where a pod's token is mounted. */
  serviceAccountDir?: string;
}

const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Finds the cluster as kubectl does. It sends nothing, so it works while the API server is down. */
export async function connect(options: ConnectOptions = {}): Promise<KubeClient> {
  return new KubeClient(await findEndpoint(options), options);
}

async function findEndpoint(options: ConnectOptions): Promise<Endpoint> {
  const { kubeconfig, context, env = process.env, serviceAccountDir = SERVICE_ACCOUNT_DIR } = options;
  const usual = env.KUBECONFIG
    ? env.KUBECONFIG.split(delimiter)
    : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const candidates = kubeconfig ? [kubeconfig] : usual;
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0) {
    // A pod does without these, and their YAML parser.
    const { readContext } = await import('./kubeconfig.ts');
    const { contextEndpoint } = await import('./credentials.ts');
    return contextEndpoint(await readContext(files, context), env);
  }
  if (!kubeconfig && !context && env.KUBERNETES_SERVICE_HOST) return podEndpoint(env, serviceAccountDir);
  throw new Error(`no kubeconfig at ${candidates.join(' or ')}: name one with --kubeconfig or KUBECONFIG`);
}

async function podEndpoint(env: NodeJS.ProcessEnv, dir: string): Promise<Endpoint> {
  if (!existsSync(join(dir, 'token'))) {
    throw new Error(
      `this pod has no token in ${dir}: set automountServiceAccountToken, or pass --kubeconfig`,
    );
  }
  const read = async (name: string): Promise<string> => (await readFile(join(dir, name), 'utf8')).trim();
  const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port = '443' } = env;
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  const pool = connectionPool({ server, env });
  return {
    server,
    namespace: await read('namespace'),
    async authenticate() {
      const agent = await pool({ ca: await read('ca.crt') });
      return { agent, headers: { authorization: `Bearer ${await read('token')}` } };
    },
  };
}
