import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { installManifests } from '../../src/install/install.ts';
import { printManifests } from '../../src/install/manifest.ts';
import { allowedPath, DEFAULT_OPTIONS } from '../../src/install/options.ts';
import { typedTargetManifests } from '../../src/install/typed-target.ts';
import { runCli } from '../support/cli.ts';

const install = (options = {}) => installManifests({ ...DEFAULT_OPTIONS, ...options });
const podOf = (kind, options = {}) =>
  install(options).find((object) => object.kind === kind).spec.template.spec;

function agentAccess(options) {
  const { hostPID, hostNetwork, volumes, containers } = podOf('DaemonSet', options);
  const [{ securityContext, volumeMounts }] = containers;
  const mounts = volumeMounts.map(({ name, mountPath, readOnly }) => {
    const { path } = volumes.find((volume) => volume.name === name).hostPath;
    return `${path}:${mountPath}${readOnly ? ':ro' : ''}`;
  });
  return {
    hostPID,
    hostNetwork,
    rights: securityContext.privileged ? 'all' : securityContext.capabilities.add,
    mounts,
  };
}

describe("the agent's pod", () => {
  const ROOT = '/var/lib/kcc:/var/lib/kcc';
  const FILES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER'];

  it.each([
    [{}, {}],
    [{ allowPaths: ['/etc/app/', '/etc/app'] }, { mounts: [ROOT, '/etc/app:/host/etc/app'] }],
    [{ allowPaths: ['/'] }, { mounts: [ROOT, '/:/host'] }],
    [{ allowActions: ['http'] }, { hostNetwork: true }],
    [
      { allowActions: ['signal'] },
      {
        hostPID: true,
        rights: [...FILES, 'KILL'],
        mounts: [ROOT, '/run:/host/run:ro', '/var/run:/host/var/run:ro'],
      },
    ],
    [
      { allowActions: ['signal'], allowPaths: ['/var'] },
      { hostPID: true, rights: [...FILES, 'KILL'], mounts: [ROOT, '/var:/host/var', '/run:/host/run:ro'] },
    ],
    [{ allowActions: ['systemd=containerd'] }, { hostPID: true, rights: 'all' }],
    [{ allowActions: ['reboot'] }, { hostPID: true, rights: 'all' }],
    [{ allowActions: ['exec'] }, { hostPID: true, rights: 'all' }],
  ])('gets for %j only what that needs', (options, more) => {
    expect(agentAccess(options)).toEqual({
      hostPID: false,
      hostNetwork: false,
      rights: FILES,
      mounts: [ROOT],
      ...more,
    });
  });

  it("keeps the kubelet from expanding a variable in a user's text", () => {
    expect(podOf('DaemonSet', { allowPaths: ['/a/$(NODE_NAME)'] }).containers[0].args).toContain(
      '--allow-path=/a/$$(NODE_NAME)',
    );
  });
});

describe('the install', () => {
  it('lets the controller start on nodes that have the startup taint', () => {
    expect(podOf('Deployment', { startupTaint: 'new' }).tolerations).toEqual([
      { key: 'new', operator: 'Exists' },
    ]);
  });

  it.each(['default', 'kube-system'])("doesn't claim or relabel the namespace %s", (namespace) => {
    expect(install({ namespace }).map(({ kind }) => kind)).not.toContain('Namespace');
  });

  it("leaves out Katalyst's CRDs when asked, and no others", () => {
    const groups = (options) => install(options).flatMap(({ spec }) => spec?.group ?? []);
    expect(groups({ skipKatalystCrds: true })).toEqual(Array(6).fill('nodeconfig.dev'));
    expect(groups({})).toHaveLength(8);
  });

  it.each([
    ['/', true],
    ['/etc/.hidden/', true],
    ['/a/..b/...', true],
    ['/a b', true],
    ['', false],
    ['etc', false],
    ['/etc/..', false],
    ['/./etc', false],
    ['/etc/../', false],
  ])('takes %j as an allowed path: %s', (path, accepted) => {
    expect(allowedPath.safeParse(path).success).toBe(accepted);
  });
});

describe('kcc manifests', () => {
  it('says how to build an image only when it is given none', async () => {
    expect(await runCli(['manifests'])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('docker build'),
    });
    expect(await runCli(['manifests', '--image', 'example.com/kcc:1'])).toMatchObject({
      code: 0,
      stderr: '',
    });
  });
});

describe('printManifests', () => {
  it.each(['1.1', '1.2'])('writes what YAML %s reads back the same', (version) => {
    const object = {
      texts: ['yes', 'n', '0644', '0o644', '12:30', '1e3', '2026-01-01', '~', ''],
      on: 2n ** 63n - 1n,
    };
    expect(parse(printManifests([object]), { version, intAsBigInt: true })).toEqual(object);
  });
});

describe('typedTargetManifests', () => {
  it.each([
    [{ kind: 'proxy' }, 'not a kind'],
    [{ group: 'example' }, 'not an API group'],
    [{ version: '1' }, 'not a version'],
    [{ plural: 'Proxies' }, 'not a plural'],
    [{ namespace: 'a.b' }, 'not the name of a namespace'],
  ])('refuses %j', (options, message) => {
    const result = typedTargetManifests({
      kind: 'Proxy',
      group: 'example.com',
      namespace: 'ops',
      ...options,
    });
    expect(result.error).toContain(message);
  });
});
