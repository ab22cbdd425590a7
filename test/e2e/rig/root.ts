/** A test node's root, in two layers: a Debian that is cached between runs, and the node's own settings over it. */
import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { defaultCacheDir } from '../../../src/sandbox/control-plane/binaries.ts';
import { runProgram } from '../../support/cli.ts';
import { tempDir } from '../../support/temp-dir.ts';
import { outputOf, script } from './programs.ts';
import { addressOf, API_ADDRESS, podRangeOf } from './site.ts';

const SUITE = 'bookworm';
const PACKAGES =
  'systemd,systemd-sysv,dbus,containerd,runc,containernetworking-plugins,iproute2,procps,busybox-static,ca-certificates';

/** Returns the folder. The first call on a machine takes about two minutes, and needs Debian's archive. */
export async function installDebian(): Promise<string> {
  const hash = createHash('sha256').update(PACKAGES).digest('hex').slice(0, 8);
  const root = join(dirname(defaultCacheDir(process.env)), `test-node-${SUITE}-${hash}`);
  outputOf(await runProgram('bash', [script('debian.sh'), root, SUITE, PACKAGES], { timeoutMs: 900_000 }));
  return root;
}

/** Units that would reach for the kernel that all nodes share with this machine, or only take time. */
const MASKED_UNITS = [
  ...[
    'binfmt',
    'firstboot',
    'logind',
    'modules-load',
    'pstore',
    'random-seed',
    'remount-fs',
    'repart',
    'sysctl',
  ].map((name) => `systemd-${name}.service`),
  ...['dev-hugepages', 'proc-sys-fs-binfmt_misc', 'sys-fs-fuse-connections'].map((name) => `${name}.mount`),
  ...['config', 'debug', 'tracing'].map((name) => `sys-kernel-${name}.mount`),
  'console-getty.service',
  'e2scrub_reap.service',
  'getty.target',
  'kmod-static-nodes.service',
  'modprobe@.service',
  'proc-sys-fs-binfmt_misc.automount',
  'systemd-journald-audit.socket',
  'timers.target',
];

/** The nodes' files differ as those of different images do. After three nodes they repeat. */
const containerdConfig = (node: number): Buffer =>
  readFileSync(script(`config/containerd-${((node - 1) % 3) + 1}.toml`));

/** It restarts for ever, every ten seconds, as under kubeadm. */
const kubeletUnit = (address: string): string => `[Unit]
After=containerd.service
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/local/bin/kubelet --node-ip=${address} --kubeconfig=/etc/kubernetes/kubelet.conf \\
  --config=/var/lib/kubelet/config.yaml --config-dir=/etc/kubernetes/kubelet.conf.d
Restart=always
RestartSec=10
`;

function cniConfig(subnet: string): object {
  const ipam = { type: 'host-local', dataDir: '/run/cni', subnet, routes: [{ dst: '0.0.0.0/0' }] };
  return { cniVersion: '0.4.0', name: 'pods', plugins: [{ type: 'ptp', ipMasq: false, ipam }] };
}

export interface Identity {
  number: number;
  name: string;
  /** No other node has it, in any rig. */
  id: string;
  token: string;
  caFile: string;
}

/** The file that holds a node's id. */
export const ID_FILE = '/etc/test-node';

/** Writes the upper of the two layers, and returns its folder. */
export function writeSettings({ number, name, id, token, caFile }: Identity): string {
  const cluster = { server: `https://${API_ADDRESS}`, 'certificate-authority': '/etc/kubernetes/ca.crt' };
  const kubeconfig = {
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  const dir = tempDir({
    [ID_FILE]: id,
    '/etc/hostname': name,
    '/etc/hosts': '127.0.0.1 localhost\n',
    '/etc/resolv.conf': '',
    '/etc/machine-id': `${randomUUID().replaceAll('-', '')}\n`,
    '/etc/cni/net.d/pods.conflist': JSON.stringify(cniConfig(podRangeOf(number))),
    '/etc/containerd/config.toml': containerdConfig(number),
    '/etc/kubernetes/ca.crt': readFileSync(caFile),
    '/etc/kubernetes/kubelet.conf': JSON.stringify(kubeconfig),
    '/etc/systemd/journald.conf.d/test-node.conf': '[Journal]\nReadKMsg=no\nAudit=\nStorage=persistent\n',
    // A container that ignores SIGTERM would hold a shutdown up for 90 s.
    '/etc/systemd/system.conf.d/test-node.conf': '[Manager]\nDefaultTimeoutStopSec=10s\n',
    // The packaged unit loads a kernel module.
    '/etc/systemd/system/containerd.service.d/10-test-node.conf': '[Service]\nExecStartPre=\n',
    '/etc/systemd/system/kubelet.service': kubeletUnit(addressOf(number)),
    '/var/lib/kubelet/config.yaml': readFileSync(script('config/kubelet.yaml')),
  });
  const link = (path: string, target: string): void => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    symlinkSync(target, join(dir, path));
  };
  for (const unit of MASKED_UNITS) link(`/etc/systemd/system/${unit}`, '/dev/null');
  link('/etc/systemd/system/multi-user.target.wants/kubelet.service', '../kubelet.service');
  link('/opt/cni/bin', '/usr/lib/cni');
  for (const folder of ['kubelet.conf.d', 'manifests']) mkdirSync(join(dir, 'etc/kubernetes', folder));
  return dir;
}
