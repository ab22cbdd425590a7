/**
 * The parts of the two pod templates that follow from the options. The chart works out the same in
 * templates/_settings.tpl, and a test holds the two together.
 */
import { posix } from 'node:path';
import { jsonEqual, type Json } from '../api/json.ts';
import { DEFAULT_ROOT } from '../api/names.ts';
import { labelsOf, type Component } from './manifest.ts';
import type { InstallValues } from './options.ts';
import { AGENT_POD, CONTROLLER_POD, POD_MONITOR, type PodValues } from './pod-values.ts';

export const POD_SETTINGS = [
  'image',
  'imagePullSecrets',
  'controllerArgs',
  'agentArgs',
  'hostPID',
  'hostNetwork',
  'agentSecurity',
  'agentMounts',
  'agentVolumes',
  'monitorLabels',
  'monitorInterval',
] as const;
/** What each of the two workloads has. */
export const WORKLOAD_SETTINGS = [
  'metadata',
  'resources',
  'tolerations',
  'nodeSelector',
  'priorityClassName',
] as const;

type WorkloadSettings = Record<(typeof WORKLOAD_SETTINGS)[number], Json>;
export type PodSettings = Record<(typeof POD_SETTINGS)[number], Json> &
  Record<'controller' | 'agent', WorkloadSettings>;

const HOST_ROOT = '/host';
const ENTER_HOST = ['nsenter', '-t1', '-m', '-u', '-i', '-n', '-p', '--'];
/** Where `signal` finds pid files. */
const RUN_FOLDERS = ['/run', '/var/run'];
/** To give a file its owner, and to read and repair it afterwards. */
const FILE_CAPABILITIES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER'];

/** The kubelet expands `$(NAME)` in an argument, and reads `$$` as `$`. */
const literal = (argument: string): string => argument.split('$').join('$$');
const flags = (name: string, values: readonly string[]): string[] =>
  [...new Set(values)].map((value) => `--${name}=${value}`);

function agentSecurity(entersHost: boolean, signals: boolean): Json {
  if (entersHost) return { privileged: true, readOnlyRootFilesystem: true };
  return {
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'], add: [...FILE_CAPABILITIES, ...(signals ? ['KILL'] : [])] },
    seccompProfile: { type: 'RuntimeDefault' },
    // The runtimes' default profiles let a container signal only its own kind.
    ...(signals ? { appArmorProfile: { type: 'Unconfined' } } : {}),
  };
}

function agentStorage(
  writable: string[],
  readable: string[],
): Pick<PodSettings, 'agentMounts' | 'agentVolumes'> {
  const isWritable = (path: string): boolean =>
    writable.some((folder) => posix.join(path, '/').startsWith(posix.join(folder, '/')));
  const paths = [...writable, ...readable.filter((path) => !isWritable(path))];
  return {
    // The root has the same path inside and out, so that $KCC_DIR and $KCC_STAGE hold on the host too.
    agentMounts: [
      { name: 'root', mountPath: DEFAULT_ROOT },
      ...paths.map((path, i) => ({
        name: `host-${i}`,
        mountPath: posix.resolve(HOST_ROOT + path),
        readOnly: i >= writable.length,
        // Otherwise the pod would keep alive what the node unmounts beneath, such as other pods' volumes.
        mountPropagation: 'HostToContainer',
      })),
    ],
    agentVolumes: [DEFAULT_ROOT, ...paths].map((path, i) => ({
      name: i === 0 ? 'root' : `host-${i - 1}`,
      hostPath: { path, type: 'DirectoryOrCreate' },
    })),
  };
}

/** Our own labels come last, since the workloads select their pods by them. */
function workloadSettings(
  component: Component,
  values: Required<PodValues>,
  taints: string[] = [],
): WorkloadSettings {
  const {
    podLabels,
    podAnnotations: annotations,
    tolerations,
    nodeSelector,
    resources,
    priorityClassName,
  } = values;
  const labels = { ...podLabels, ...labelsOf(component) };
  return {
    metadata: Object.keys(annotations).length > 0 ? { labels, annotations } : { labels },
    resources,
    tolerations: [...tolerations, ...taints.map((key) => ({ key, operator: 'Exists' }))],
    nodeSelector: { ...nodeSelector, 'kubernetes.io/os': 'linux' },
    priorityClassName,
  };
}

export function podSettingsOf(values: InstallValues): PodSettings {
  const paths = [...new Set(values.allowPaths.map((path) => posix.resolve(path)))];
  const kinds = new Set(values.allowActions.map((action) => action.split('=')[0]));
  const entersHost = kinds.has('exec') || kinds.has('systemd') || kinds.has('reboot');
  const signals = kinds.has('signal');
  const taints = values.startupTaint === '' ? [] : [values.startupTaint];
  const agent = { ...AGENT_POD, ...values.agent };
  const toleratesAll = jsonEqual(agent.tolerations, AGENT_POD.tolerations);
  const controllerFlags = [
    ...flags('bind-namespace', values.bindNamespaces),
    ...flags('secret-namespace', values.secretNamespaces),
    ...flags('startup-taint', taints),
    ...(values.verifyPods ? ['--verify-pods'] : []),
    ...flags('prometheus-url', values.prometheusUrl === '' ? [] : [values.prometheusUrl]),
    ...(values.allowDrain ? ['--allow-drain'] : []),
    ...values.controllerArgs,
  ];
  const agentFlags = [
    ...flags('host-root', paths.length > 0 || signals ? [HOST_ROOT] : []),
    ...flags('allow-path', paths),
    ...flags('allow-action', values.allowActions),
    ...flags('exec-prefix', entersHost ? ENTER_HOST : []),
    ...(values.rescue ? [] : ['--no-rescue']),
    ...values.agentArgs,
  ];
  return {
    image: values.image,
    imagePullSecrets: values.imagePullSecrets.map((name) => ({ name })),
    controllerArgs: ['controller', '--namespace=$(POD_NAMESPACE)', ...controllerFlags.map(literal)],
    // In a new cluster every node has the taint, and only an agent's report makes the controller take it off.
    controller: workloadSettings('controller', { ...CONTROLLER_POD, ...values.controller }, taints),
    agent: workloadSettings('agent', agent, toleratesAll ? [] : taints),
    monitorLabels: { ...values.podMonitor.labels, ...labelsOf('shared') },
    monitorInterval: values.podMonitor.interval ?? POD_MONITOR.interval,
    agentArgs: ['agent', '--namespace=$(POD_NAMESPACE)', ...agentFlags.map(literal)],
    hostPID: entersHost || signals,
    hostNetwork: kinds.has('http'),
    agentSecurity: agentSecurity(entersHost, signals),
    ...agentStorage(paths, signals ? RUN_FOLDERS : []),
  };
}
