/** What is wrong with a binding, as far as can be told without looking at a workload. Pure. */
import type { ConfigBinding, ConfigBindingSpec } from '../api/kinds/config-binding.ts';
import type { ConfigStream } from '../api/kinds/config-stream.ts';
import { mayConsume } from '../resolve/consumers.ts';
import { parsedSelector } from './workload.ts';

/** Why a binding isn't Ready. The message names the way out. */
export interface Refusal {
  reason: string;
  message: string;
}

const API_VERSION = /^([a-z0-9][-.a-z0-9]*\/)?[a-z0-9][-a-z0-9]*$/;
const OBJECT_NAME = /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/;

function specProblem({
  application,
  binding,
  env = [],
  restart,
  mountPath,
}: ConfigBindingSpec): string | undefined {
  const { apiVersion, kind, selector } = application;
  if (!API_VERSION.test(apiVersion)) return 'spec.application.apiVersion must look like apps/v1';
  // This also keeps the controller from ever listing Secrets.
  if (!apiVersion.includes('/') && kind !== 'ReplicationController') {
    return `${apiVersion} ${kind} is not a kind of workload: name one with a pod template, such as apps/v1 Deployment`;
  }
  const parsed = selector && parsedSelector(selector);
  if (parsed?.ok === false) return `spec.application.selector: ${parsed.error}`;
  if (mountPath !== undefined && /^[/.]*$/.test(mountPath))
    return "spec.mountPath would hide the container's root: name a folder";
  if (binding.stream !== undefined) {
    return env.length > 0
      ? 'spec.env takes keys from a Secret, and this binds a stream: remove it'
      : undefined;
  }
  if (!OBJECT_NAME.test(binding.name ?? '')) return "spec.binding.name is not a valid Secret's name";
  if (restart === 'OnChange')
    return 'spec.restart is for streams, since kcc never reads a bound Secret: remove it';
  const twice = env.find(({ name }, i) => env.findIndex((other) => other.name === name) < i);
  if (twice) return `spec.env sets ${twice.name} twice: keep one`;
  const root = env.some(({ name }) => name === 'SERVICE_BINDING_ROOT');
  return root ? "spec.env can't set SERVICE_BINDING_ROOT: use spec.mountPath" : undefined;
}

export function grantAdvice(namespace = ''): string {
  return `install kcc with \`kcc manifests --bind-namespace ${namespace}\``;
}

/** A pod could read the secret in the stream's folder. */
export function checkSecrets(
  { spec }: ConfigBinding,
  hasSecret: (stream: string) => boolean,
): Refusal | undefined {
  const { stream } = spec.binding;
  if (stream === undefined || !hasSecret(stream)) return undefined;
  const message = `the stream ${stream} has a secret, so no pod may mount it: give the secret a stream of its own`;
  return { reason: 'StreamHasSecret', message };
}

/** Without `bindNamespaces`, any is allowed. */
export function checkBinding(
  { metadata: { namespace = '' }, spec }: ConfigBinding,
  configStream: ConfigStream | undefined,
  bindNamespaces?: readonly string[],
): Refusal | undefined {
  const problem = specProblem(spec);
  if (problem) return { reason: 'InvalidSpec', message: problem };
  if (bindNamespaces && !bindNamespaces.includes(namespace)) {
    const message = `the controller doesn't bind in namespace ${namespace}: ${grantAdvice(namespace)}`;
    return { reason: 'NamespaceNotEnabled', message };
  }
  const { stream } = spec.binding;
  if (stream === undefined || mayConsume(namespace, configStream)) return undefined;
  return configStream
    ? {
        reason: 'NamespaceNotAllowed',
        message: `ConfigStream/${stream} doesn't let namespace ${namespace} mount it: add it to spec.consumerNamespaces there`,
      }
    : {
        reason: 'StreamNotFound',
        message: `ConfigStream/${stream} doesn't exist: create it with consumerNamespaces: [${namespace}], or correct spec.binding.stream`,
      };
}
