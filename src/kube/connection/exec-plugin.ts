/** Runs a kubeconfig's credential plugin. It shares our terminal, so that it can show a login code or ask for one. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import type { Identity } from './credentials.ts';
import type { ClusterEntry, ExecEntry } from './kubeconfig.ts';

const CONFIG_EXTENSION = 'client.authentication.k8s.io/exec';

export async function runPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  ca: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Identity> {
  const { apiVersion, command, args = [], interactiveMode, installHint } = exec;
  if (!command) throw new Error('its exec has no command');
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive)
    throw new Error(`${command} needs a terminal, since its interactiveMode is Always`);
  const spec = { cluster: exec.provideClusterInfo ? clusterInfo(cluster, ca) : undefined, interactive };
  const child = spawn(command, args, {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    env: {
      ...env,
      ...Object.fromEntries(exec.env?.map(({ name, value }) => [name, value]) ?? []),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    },
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((cause: Error) => {
    throw new Error(installHint ? `${cause.message}\n${installHint}` : cause.message, { cause });
  });
  if (child.exitCode !== 0)
    throw new Error(`${command} failed with ${child.signalCode ?? `exit code ${child.exitCode}`}`);
  return identityIn(statusIn(output), command);
}

function clusterInfo(cluster: ClusterEntry, ca: string | undefined): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === CONFIG_EXTENSION)?.extension ?? null,
  };
}

/** No error quotes the output, which may hold a secret. */
function statusIn(output: string): JsonObject {
  try {
    const credential: unknown = JSON.parse(output);
    return isJsonObject(credential) && isJsonObject(credential.status) ? credential.status : {};
  } catch {
    return {};
  }
}

function identityIn(status: JsonObject, command: string): Identity {
  const [token, cert, key, expires] = [
    'token',
    'clientCertificateData',
    'clientKeyData',
    'expirationTimestamp',
  ]
    .map((field) => status[field])
    .map((value) => (typeof value === 'string' && value !== '' ? value : undefined));
  if (!token && !(cert && key))
    throw new Error(`${command} printed no ExecCredential with a token, or with a certificate and its key`);
  const expiry = Date.parse(expires ?? '');
  const lifetimeMs = Number.isNaN(expiry) ? Infinity : expiry - Date.now();
  return { authorization: token && `Bearer ${token}`, cert, key, lifetimeMs };
}
