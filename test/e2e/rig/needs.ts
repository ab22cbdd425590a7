/** What a machine must have to run the test nodes. */
import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync } from 'node:fs';
import { findProgram } from '../../../src/sandbox/control-plane/binaries.ts';

const KUBERNETES = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubelet',
  'kubectl',
];
const SYSTEM = ['buildah', 'busybox', 'debootstrap', 'flock', 'ip', 'nsenter', 'pivot_root', 'unshare'];

export function located(program: string): string {
  const path = findProgram(program, process.env);
  if (!path) throw new Error(`${program} is neither in KUBEBUILDER_ASSETS nor on the PATH`);
  return path;
}

function hasWritableCgroups(): boolean {
  try {
    accessSync('/sys/fs/cgroup/memory/tasks', constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

export function missingNeeds(): string[] {
  const namespaces = ['--mount', '--pid', '--net', '--uts', '--ipc', '--cgroup', '--fork', '--mount-proc'];
  const abilities: [string, boolean][] = [
    ['root, with the right to make namespaces', spawnSync('unshare', [...namespaces, 'true']).status === 0],
    ['writable cgroup v1 hierarchies', hasWritableCgroups()],
    ['netavark, without which buildah builds nothing', existsSync('/usr/lib/podman/netavark')],
  ];
  return [
    ...abilities.filter(([, met]) => !met).map(([name]) => name),
    ...[...KUBERNETES, ...SYSTEM].filter((program) => !findProgram(program, process.env)),
  ];
}
