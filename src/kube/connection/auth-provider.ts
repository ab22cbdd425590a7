/** A kubeconfig's `auth-provider`, such as `oidc`. The library that knows these is large, so only they load it. */
import type { RequestOptions } from 'node:https';
import type { Identity } from './credentials.ts';
import type { Context } from './kubeconfig.ts';

/** The result keeps a refreshed token between calls. */
export async function authProvider({ cluster, user, userName }: Context): Promise<() => Promise<Identity>> {
  // The library loads `punycode`, for which Node 22 and later would print a warning amid our output.
  const wasQuiet = process.noDeprecation;
  if (!wasQuiet) process.noDeprecation = true;
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  if (!wasQuiet) process.noDeprecation = false;

  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'cluster', server: cluster.server, skipTLSVerify: false },
    { name: userName, authProvider: user['auth-provider'] },
  );
  return async () => {
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    const { Authorization } = (options.headers ?? {}) as { Authorization?: string };
    return Authorization ? { authorization: Authorization } : {};
  };
}
