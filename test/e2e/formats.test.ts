/** The real kubelet, systemd, sh, sysctl and resolver read what kcc merges and writes in each format. */
import { beforeAll, expect, it } from 'vitest';
import { install, mergingExample, recipe, rollOut, takeAway } from './printed.ts';
import { soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

/** Values that a shell or systemd would split, expand or cut short if they were quoted wrongly. */
const AWKWARD = {
  SPACES: '  two  words ',
  QUOTES: `it's "quoted"`,
  DOLLAR: '$HOME ${HOME} $(id) `id`',
  BACKSLASH: 'a\\b \\n \\',
  COMMENT: 'a #b ;c',
  LINES: 'one\ntwo',
  PERCENT: '100% %n',
  UNICODE: 'é 日本',
  EMPTY: '',
};

function manifests(name, spec, files) {
  const head = { apiVersion: 'nodeconfig.dev/v1alpha1', metadata: { name } };
  return {
    stream: { ...head, kind: 'ConfigStream', spec },
    fileSet: { ...head, kind: 'NodeFileSet', spec: { stream: name, config: { files } } },
  };
}

const variablesIn = (environ) =>
  Object.fromEntries(environ.split('\0').map((entry) => entry.split(/=([^]*)/, 2)));

describeNodes('on a node', () => {
  const rig = useRig(1);
  const [node] = rig.nodes;

  beforeAll(() =>
    install(rig, [
      ...['--allow-path=/etc', '--allow-path=/var/lib/kubelet', '--allow-action=systemd=probe'],
      ...recipe('kubelet').flags,
      ...recipe('sysctl').flags,
    ]),
  );

  /** Gives the node these files, delivers the target, and checks. Deleting the target must bring the files back. */
  async function whileDelivered(own, printed, check) {
    for (const [path, text] of Object.entries(own)) await node.write(path, text);
    await rollOut(rig, printed);
    await check();
    await takeAway(rig, printed);
    for (const [path, text] of Object.entries(own)) expect(node.read(path), path).toBe(text);
  }

  it.concurrent('the kubelet reads keys merged into its YAML file and into a JSON drop-in', async () => {
    const [main, dropIn] = ['/var/lib/kubelet/config.yaml', '/etc/kubernetes/kubelet.conf.d/10-image.conf'];
    const head = '"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"';
    const own = { [main]: node.read(main), [dropIn]: `{${head},\n\t"systemReserved": {"cpu": "100m"}}` };
    const { onChange, health } = recipe('kubelet').stream.spec;
    const printed = manifests(
      'kubelet',
      { onChange, health: { ...health, stableFor: '1s' } },
      {
        'config.yaml': {
          path: main,
          merge: true,
          data: { maxPods: 77, kubeReserved: { cpu: '30m' }, evictionHard: { 'memory.available': '1Mi' } },
        },
        'image.json': { path: dropIn, merge: true, data: { systemReserved: { memory: '2Mi' } } },
      },
    );
    await whileDelivered(own, printed, () =>
      soon(async () => {
        const { capacity, allocatable } = JSON.parse(
          await rig.kubectl('get', 'node', node.name, '-o', 'json'),
        ).status;
        expect(allocatable).toMatchObject({
          pods: '77',
          cpu: `${capacity.cpu * 1000 - 130}m`,
          memory: `${parseInt(capacity.memory) - 3 * 1024}Ki`,
        });
      }),
    );
  });

  it.concurrent('systemd and sh read the formats ini and env, written whole and merged', async () => {
    const unit = '/etc/systemd/system/probe.service';
    const own = {
      [unit]:
        "# The image's unit.\n[Service]\nType = oneshot\nRemainAfterExit=yes\nEnvironment=OWN=unit\nExecStart=/bin/true \\\n  --continued\n",
      '/etc/default/probe': '# The image\'s settings.\nKEPT="as it was"\nMERGED_QUOTES=old\n',
    };
    const merged = Object.fromEntries(
      Object.entries(AWKWARD).map(([name, value]) => [`MERGED_${name}`, value]),
    );
    const EnvironmentFile = ['/etc/default/probe', '/etc/default/probe-whole'];
    const printed = manifests(
      'probe',
      { onChange: [{ systemd: { unit: 'probe' } }], health: { systemd: { unit: 'probe' } } },
      {
        'probe.service': {
          path: unit,
          format: 'ini',
          merge: true,
          append: ['Service.Environment'],
          data: {
            Unit: { Description: 'Merged in' },
            Service: { Environment: ['ADDED=kcc'], EnvironmentFile, ExecStart: '/bin/false' },
          },
        },
        'drop-in.conf': {
          path: `${unit}.d/50-kcc.conf`,
          format: 'ini',
          data: { Service: { ExecStart: ['', '/bin/cp /proc/self/environ /run/probe.environ'] } },
        },
        merged: { path: EnvironmentFile[0], format: 'env', merge: true, data: merged },
        whole: { path: EnvironmentFile[1], format: 'env', data: AWKWARD },
      },
    );
    const expected = { ...AWKWARD, ...merged, KEPT: 'as it was' };
    await whileDelivered(own, printed, async () => {
      expect(await node.run('systemctl', 'show', '--property=Description', '--value', 'probe')).toBe(
        'Merged in\n',
      );
      expect(variablesIn(node.read('/run/probe.environ'))).toMatchObject({
        ...expected,
        OWN: 'unit',
        ADDED: 'kcc',
      });
      const sourced = await node.run('sh', '-aec', '. "$0"; . "$1"; env -0', ...EnvironmentFile);
      expect(variablesIn(sourced)).toMatchObject(expected);
    });
  });

  it.concurrent("sysctl reads a key merged into the image's file", async () => {
    const path = '/etc/sysctl.d/60-image.conf';
    const own = { [path]: '; Tuning.\nnet.core.somaxconn = 1000\nnet.ipv4.tcp_fin_timeout = 33\n' };
    const onChange = [{ exec: { command: ['/usr/sbin/sysctl', '--load', path] } }];
    const files = { 'image.conf': { path, merge: true, data: { 'net.core.somaxconn': 2000 } } };
    const live = () => node.run('sysctl', '--values', 'net.core.somaxconn', 'net.ipv4.tcp_fin_timeout');
    await whileDelivered(own, manifests('sysctl', { onChange }, files), async () =>
      expect(await live()).toBe('2000\n33\n'),
    );
    expect(await live()).toBe('1000\n33\n');
  });

  it.concurrent('the resolver reads the marked block that the docs print', async () => {
    const own = { '/etc/hosts': node.read('/etc/hosts') };
    await whileDelivered(own, mergingExample('Text in no format'), async () => {
      expect(await node.run('getent', 'hosts', 'registry.internal')).toMatch(/^10\.0\.0\.5 /);
      expect(node.read('/etc/hosts')).toBe(
        `${own['/etc/hosts']}# BEGIN kcc hosts\n10.0.0.5 registry.internal\n# END kcc hosts\n`,
      );
    });
  });
});
