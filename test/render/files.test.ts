import { describe, expect, test } from 'vitest';
import { decodeBundle, encodeBundle } from '../../src/api/bundle.ts';
import { faultOf, fileSet, nested, passed, plaintext, release, render, textOf, typed } from './releases.ts';

const MIB = 2 ** 20;
const bundleOf = (files, settings = {}) => passed(render(fileSet(files, { settings }))).bundle;

test('a file has its bytes and settings, and its bundle survives being stored', () => {
  const bundle = bundleOf(
    {
      b: { binary: '/wA=' },
      a: { content: 'é\r\n', path: '/etc/a', mode: '600', owner: '01:2', inPlace: true },
    },
    { onChange: [{ exec: { command: ['true'] } }] },
  );
  expect(bundle.files).toEqual([
    { name: 'a', path: '/etc/a', mode: 0o600, owner: '1:2', inPlace: true, content: Buffer.from('é\r\n') },
    { name: 'b', mode: 0o644, inPlace: false, content: Buffer.from([255, 0]) },
  ]);
  expect(decodeBundle(encodeBundle(bundle, 'ns'))).toStrictEqual({ ok: true, value: bundle });
});

test('a config with no files is an empty bundle', () => {
  expect(passed(render(release())).bundle.files).toEqual([]);
});

test.each([
  ['a.json', '{\n  "a": 1\n}\n'],
  ['a.yaml', 'a: 1\n'],
  ['a.YML', 'a: 1\n'],
  ['a.json.toml', 'a = 1\n'],
  ['a.conf', 'a=1\n'],
  ['a.env', 'a=1\n'],
])('the name %s tells the format', (name, text) => {
  expect(textOf(render(fileSet({ [name]: { data: { a: 1 } } })))).toBe(text);
});

test.each([
  ['a.txt', { a: 1 }],
  ['json', { a: 1 }],
  ['50-kubelet.conf', { apiVersion: 'kubelet.config.k8s.io/v1beta1' }],
])("the name %s doesn't", (name, data) => {
  expect(faultOf(render(fileSet({ [name]: { data } })))).toContain(
    'set format to json, yaml, toml, keyvalue, ini or env',
  );
});

describe('paths', () => {
  test('a path is held until the stream has a ConfigStream, even an empty one', () => {
    const files = { a: { content: '', path: '/etc/a' } };
    expect(faultOf(render(fileSet(files)))).toMatch(
      /^NodeFileSet\/base StreamMissing: files.a.path: .*ConfigStream named app/,
    );
    expect(bundleOf(files).files[0].path).toBe('/etc/a');
  });

  test.each([
    'etc/a',
    '/',
    '/etc/',
    '/etc//a',
    '/etc/./a',
    '/etc/../a',
    '/etc/..',
    '/a\0b',
    '/a\nb',
    `/${'é'.repeat(128)}`,
  ])('%j is refused', (path) => {
    expect(faultOf(render(fileSet({ a: { content: '', path } }, { settings: {} })))).toContain(
      'files.a.path: ',
    );
  });

  test.each([
    ['/etc/a', '/etc/a', false],
    ['/etc/a', '/etc/a/b', false],
    ['/etc/a/b', '/etc/a', false],
    ['/etc/a', '/etc/ab', true],
  ])('%s and %s can both be files: %s', (a, b, fine) => {
    const { fault } = render(
      fileSet({ a: { content: '', path: a }, b: { content: '', path: b } }, { settings: {} }),
    );
    expect(fault?.message).toBe(
      fine ? undefined : `files.b.path: "${b}" collides with "${a}", the path of a`,
    );
  });

  test('an owner must fit in 32 bits', () => {
    expect(bundleOf({ a: { content: '', owner: '4294967294:0' } }).files[0].owner).toBe('4294967294:0');
    expect(faultOf(render(fileSet({ a: { content: '', owner: '0:4294967295' } })))).toContain(
      'files.a.owner: ',
    );
  });
});

describe('a typed stream', () => {
  test('is one file, config.json', () => {
    const { files } = passed(render(typed({ files: 1 }))).bundle;
    expect(files).toEqual([
      { name: 'config.json', mode: 0o644, inPlace: false, content: Buffer.from('{\n  "files": 1\n}\n') },
    ]);
  });

  test('is written as its ConfigStream says', () => {
    const file = { name: 'app.toml', path: '/etc/app.toml', mode: '0600', template: true };
    const [written] = passed(render(typed({ a: '${{ node.cpu }}' }, { settings: { file } }))).bundle.files;
    expect(written).toMatchObject({
      name: 'app.toml',
      path: '/etc/app.toml',
      mode: 0o600,
      content: Buffer.from('a = 4\n'),
    });
  });

  test('names the ConfigStream for a bad setting, and the target for a bad value', () => {
    expect(faultOf(render(typed({}, { settings: { file: { path: '/a/../b' } } })))).toContain(
      'ConfigStream/app FileInvalid: file.path: ',
    );
    expect(faultOf(render(typed({ a: null }, { settings: { file: { format: 'toml' } } })))).toContain(
      'App/base FileInvalid: a: ',
    );
  });
});

describe('handling', () => {
  const nameOf = (settings) => passed(render(fileSet({ a: { content: '' } }, { settings }))).bundle.name;
  const command = ['true'];

  test.each([
    [undefined, {}],
    [
      {},
      {
        onChange: [],
        deletionPolicy: 'Remove',
        driftPolicy: 'Repair',
        mode: 'Enforce',
        parameters: [],
        rollout: {},
      },
    ],
    [{ check: { command } }, { check: { command, timeout: '60s' } }],
    [{ check: { command, timeout: '90s' } }, { check: { command, timeout: '1.5m' } }],
    [{ check: { command, timeout: '1100ms' } }, { check: { command, timeout: '1.1s' } }],
    [{ check: { command, timeout: '66m' } }, { check: { command, timeout: '1.1h' } }],
    [
      { onChange: [{ signal: { process: 'a' } }] },
      { onChange: [{ signal: { process: 'a', name: 'SIGHUP' } }] },
    ],
    [
      { onChange: [{ systemd: { unit: 'a' } }] },
      { onChange: [{ systemd: { unit: 'a', action: 'restart', daemonReload: false } }] },
    ],
    [
      { onChange: [{ http: { port: 1 } }] },
      { onChange: [{ http: { port: 1, path: '/', method: 'POST', timeout: '1m' } }] },
    ],
    [
      { onChange: [{ exec: { command }, timeout: '5s' }] },
      { onChange: [{ exec: { command, timeout: '5s' } }] },
    ],
    [
      { health: { http: { port: 1 } } },
      { health: { http: { port: 1, path: '/' }, timeout: '1m0s', stableFor: '0' } },
    ],
  ])('%j and %j are one bundle', (a, b) => expect(nameOf(a)).toBe(nameOf(b)));

  test('all that is no default reaches the node, and leaves the content hash alone', () => {
    const handling = {
      check: { command, timeout: '1s' },
      onChange: [
        { signal: { name: 'SIGUSR1', pidFile: '/run/a.pid' }, timeout: '500ms' },
        { systemd: { unit: 'a', action: 'reload', daemonReload: true } },
        { http: { port: 1, path: '/reload', method: 'PUT' } },
        { exec: { command } },
      ],
      health: { tcp: { port: 1 }, timeout: '2m', stableFor: '5s' },
      deletionPolicy: 'Keep',
      driftPolicy: 'Report',
      mode: 'Observe',
    };
    const files = { a: { content: '' } };
    expect(bundleOf(files, handling)).toMatchObject({ handling, hash: bundleOf(files).hash });
  });
});

describe('limits', () => {
  const filesNumbering = (length) =>
    Object.fromEntries(Array.from({ length }, (_, i) => [`f${i}`, { content: '' }]));

  test('the files may have 1 MiB together, in bytes', () => {
    const files = (extra) =>
      fileSet({ a: { content: 'é'.repeat(MIB / 2 - 1) }, b: { content: `xx${extra}` } });
    passed(render(files('')));
    expect(faultOf(render(files('x')))).toMatch(
      /^NodeFileSet\/base LimitExceeded: .*limit of 1 MiB.*the largest is a$/,
    );
  });

  test('binary counts as its bytes, not its base64', () => {
    expect(bundleOf({ a: { binary: Buffer.alloc(MIB).toString('base64') } }).files[0].content.length).toBe(
      MIB,
    );
  });

  test('there may be 256 files', () => {
    expect(bundleOf(filesNumbering(256)).files).toHaveLength(256);
    expect(faultOf(render(fileSet(filesNumbering(257))))).toContain(
      'LimitExceeded: files: 257 files are more than the limit of 256',
    );
  });

  test.each(['json', 'yaml', 'toml', 'keyvalue'])('a config may nest 100 levels, in %s', (format) => {
    const settings = { file: { format } };
    passed(render(typed(nested(100), { settings })));
    for (const levels of [101, 100_000]) {
      expect(render(typed(Object.freeze(nested(levels)), { settings })).fault.message).toBe(
        'spec.config nests deeper than the limit of 100 levels',
      );
    }
  });

  test('a policy that takes a config past a limit is named', () => {
    const adding = (value) =>
      render(typed({}, { policies: [plaintext('p', { operator: 'add', path: '/a', value })] }));
    passed(adding(nested(99)));
    expect(faultOf(adding(nested(100)))).toMatch(/^NodeOverridePolicy\/p .*100 levels/);
    expect(faultOf(adding('x'.repeat(MIB)))).toMatch(/^NodeOverridePolicy\/p LimitExceeded/);
  });

  test('a value that is put in thousands of places is refused before it is written out', () => {
    const big = 'x'.repeat(MIB / 4);
    const toFieldPaths = Array.from({ length: 20_000 }, (_, i) => `f${i}`);
    const settings = { dataInputs: [{ valueFrom: { dataOutputName: 'big' }, toFieldPaths }] };
    expect(faultOf(render(typed({}, { settings, inputs: { big } })))).toContain('limit of 1 MiB');
    const content = '${{ node.annotations.big }}'.repeat(20_000);
    expect(faultOf(render(fileSet({ a: { template: true, content } }), { annotations: { big } }))).toContain(
      'limit of 1 MiB',
    );
  });
});
