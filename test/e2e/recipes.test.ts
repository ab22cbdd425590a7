/** Good configs: the README's example and the recipes, with the flags and manifests exactly as they are printed. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import {
  apply,
  conditionOf,
  CONTAINERD_CONFIG,
  criSettingsOf,
  expectWorking,
  install,
  readmeExample,
  recipe,
  rollOut,
  runOf,
  secretsExample,
} from './printed.ts';
import { startRegistry } from './registry.ts';
import { soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

describeNodes('on three nodes, as printed', () => {
  const rig = useRig();
  const onEach = (act) => Promise.all(rig.nodes.map(act));

  let registry;
  beforeAll(async () => void (registry = await startRegistry(rig)));
  afterAll(() => registry?.stop());

  /** Installs with its flags alone, and rolls it out. Each node must restart the unit, and work afterwards. */
  async function expectRestartOf(unit, printed) {
    await install(rig, printed.flags);
    const before = await onEach((node) => runOf(node, unit));
    await rollOut(rig, printed);
    await onEach(async (node, i) => {
      expect(await runOf(node, unit)).not.toBe(before[i]);
      await expectWorking(rig, node);
    });
  }

  it("the README's example restarts containerd, and keeps its cgroup driver", async () => {
    const example = readmeExample();
    await rig.kubectl('label', 'nodes', '--all', example.fileSet.spec.nodeLabelSelector);
    await expectRestartOf('containerd', example);
    await onEach(async (node) => {
      expect(await criSettingsOf(node)).toEqual(
        expect.arrayContaining([
          'MaxConcurrentDownloads:6',
          'MaxContainerLogLineSize:65536',
          'SystemdCgroup:true',
        ]),
      );
    });
  });

  it("the containerd recipe takes the example's place, whose keys go back", async () => {
    // The README's target would win on the nodes that it selects.
    const [label] = readmeExample().fileSet.spec.nodeLabelSelector.split('=');
    await install(rig, recipe('containerd').flags);
    await apply(rig, recipe('containerd'));
    await rig.kubectl('label', 'nodes', '--all', `${label}-`);
    await onEach((node) => soon(() => expect(node.read(CONTAINERD_CONFIG)).toContain('certs.d')));
    await rollOut(rig, recipe('containerd'));
    await onEach(async (node, i) => {
      expect(await criSettingsOf(node)).toEqual(
        expect.arrayContaining([
          'ConfigPath:/etc/containerd/certs.d',
          `MaxConcurrentDownloads:${[3, 3, 2][i]}`,
        ]),
      );
      await expectWorking(rig, node);
    });
  });

  it('the CA recipe makes containerd trust a private registry', async () => {
    const pull = (node, name) => registry.pull(node, `registry.example.com/${name}-${node.name}`);
    await onEach(async (node) =>
      expect(await pull(node, 'before')).toEqual({ asked: [], error: expect.stringContaining('x509') }),
    );
    // The recipe says that the trust store alone isn't enough.
    const [[first], byHand] = [rig.nodes, '/usr/local/share/ca-certificates/by-hand.crt'];
    await first.write(byHand, registry.ca);
    await first.run('update-ca-certificates');
    expect((await pull(first, 'unrestarted')).error).toContain('x509');
    await first.run('rm', byHand);
    await first.run('update-ca-certificates', '--fresh');

    const ca = recipe('A private CA');
    Object.values(ca.files)[0].content = registry.ca;
    await expectRestartOf('containerd', ca);
    await onEach(async (node) => expect((await pull(node, 'after')).asked).toEqual(['registry.example.com']));
  });

  it('the mirrors recipe makes containerd try the mirrors in order, with no restart', async () => {
    await install(rig, recipe('containerd').flags);
    const before = await onEach((node) => runOf(node, 'containerd'));
    await rollOut(rig, recipe('Registry mirrors'));
    await onEach(async (node) => {
      const { asked } = await registry.pull(node, `docker.io/library/${node.name}`);
      expect(asked).toEqual(['mirror.example.com', 'fallback.example.com', 'registry-1.docker.io']);
    });
    expect(await onEach((node) => runOf(node, 'containerd'))).toEqual(before);
  });

  /** Each node runs an image of the private registry that it doesn't have yet, or else is refused. */
  function expectPulls(host, name, error = undefined) {
    return onEach(async (node) =>
      expect(await registry.pull(node, `${host}/private/${name}-${node.name}`)).toEqual({
        asked: [host],
        error,
      }),
    );
  }

  it('the credentials recipe lets containerd pull with a password, and with the next one', async () => {
    const credentials = recipe('Registry credentials');
    const { stringData } = credentials.secret;
    const [host, refused] = ['registry.example.com', expect.stringMatching(/401|authorization failed/)];
    await rig.addNamespace('node-secrets');
    registry.account.password = 'PASSWORD';
    await expectPulls(host, 'before', refused);
    await install(rig, credentials.flags);
    await rollOut(rig, credentials);
    await expectPulls(host, 'first');

    registry.account.password = 'rotated';
    await expectPulls(host, 'stale', refused);
    stringData['.dockerconfigjson'] = stringData['.dockerconfigjson'].replace('PASSWORD', 'rotated');
    await rig.cluster.apply(credentials.secret);
    await onEach((node) =>
      soon(() => expect(node.read('/var/lib/kubelet/config.json')).toContain('rotated')),
    );
    await conditionOf(rig, credentials.fileSet, 'Ready');
    await expectPulls(host, 'second');
  });

  it("a password merged into containerd's config does the same", async () => {
    const example = secretsExample('Merge a secret into a file');
    const { stringData } = example.secret;
    // The kubelet has no credentials for this name of the registry.
    stringData['auth.toml'] = stringData['auth.toml'].replace('registry.example', 'mirror.example');
    registry.account.password = 'PASSWORD';
    await install(rig, example.flags);
    await rollOut(rig, example);
    await expectPulls('mirror.example.com', 'merged');
    await onEach(async (node) => expect(await node.run('stat', '-c%a', CONTAINERD_CONFIG)).toBe('600\n'));
  });

  it('the unit recipe enables and starts a unit with its drop-in, and takes it away cleanly', async () => {
    const unit = recipe('A systemd unit with a drop-in');
    const show = (node) =>
      node.run('systemctl', 'show', '--property=LoadState,ActiveState,UnitFileState', 'nic-queue');
    await install(rig, unit.flags);
    await rollOut(rig, unit);
    await onEach(async (node) => {
      expect(await show(node)).toBe('LoadState=loaded\nActiveState=active\nUnitFileState=enabled\n');
      expect(await node.run('ip', 'link', 'show', 'eth0')).toContain('qlen 5000');
    });

    await rig.kubectl('delete', 'fileset/nic-queue', 'configstream/nic-queue', '--timeout=3m');
    await onEach(async (node) => {
      expect(await show(node)).toBe('LoadState=not-found\nActiveState=inactive\nUnitFileState=\n');
      expect(await node.run('ip', 'link', 'show', 'eth0')).toContain('qlen 1000');
      expect(await node.run('find', '/etc/systemd/system', '-name', 'nic-queue*')).toBe('');
    });
  });

  it('the kubelet recipe reserves CPU by the size of each node', async () => {
    await expectRestartOf('kubelet', recipe('kubelet'));
    await soon(async () => {
      const { items } = JSON.parse(await rig.kubectl('get', 'nodes', '--output=json'));
      for (const { capacity, allocatable } of items.map(({ status }) => status)) {
        expect(allocatable.cpu).toBe(`${capacity.cpu * 1000 - (60 + capacity.cpu * 5)}m`);
      }
    });
  });

  it('the sysctl recipe takes back a first file with a value that the kernel refuses', async () => {
    const sysctl = recipe('sysctl');
    const [{ path, data }] = Object.values(sysctl.files);
    data['net.core.somaxconn'] = 'many';
    await install(rig, sysctl.flags);
    await apply(rig, sysctl);
    const { message } = await conditionOf(rig, sysctl.fileSet, 'Stalled');
    expect(message).toContain('net.core.somaxconn');
    // There is no file for the revert to load, which must not count as a second failure.
    expect(message).not.toContain('No such file');
    await onEach((node) => soon(() => node.run('test', '!', '-e', path)));
  });

  it("the sysctl recipe sets only its own keys, though the image's file turns forwarding off", async () => {
    const sysctl = recipe('sysctl');
    const [{ path, data }] = Object.values(sysctl.files);
    const expectSettings = () =>
      onEach(async (node) => {
        for (const [key, value] of Object.entries({ ...data, 'net.ipv4.ip_forward': 1 })) {
          expect((await node.run('sysctl', '--values', key)).trim().replaceAll('\t', ' '), key).toBe(
            `${value}`,
          );
        }
      });
    await onEach((node) => node.write('/etc/sysctl.d/60-image.conf', 'net.ipv4.ip_forward = 0\n'));
    await install(rig, sysctl.flags);
    await rollOut(rig, sysctl);
    await expectSettings();
    await onEach((node) => expectWorking(rig, node));

    await rig.kubectl('delete', 'fileset/sysctl', 'configstream/sysctl', '--timeout=2m');
    await onEach((node) => node.run('test', '!', '-e', path));
    await expectSettings();
  });
});
