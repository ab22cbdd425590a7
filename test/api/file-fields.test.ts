import { describe, expect, it } from 'vitest';
import { printManifests } from '../../src/install/manifest.ts';
import { admit } from '../../src/manifests/admit/admit.ts';
import { parseManifests } from '../../src/manifests/parse.ts';
import { describeCluster, useCluster } from '../support/suites.ts';

const path = '/etc/a';
const ACCEPTED = [
  { path, merge: true, data: { a: [1] }, append: ['a'], remove: ["b['c.d']"] },
  { path, merge: true, content: '', parse: true, inPlace: true },
  { path, absent: true },
  { content: '', absent: false, merge: false },
  { data: {}, format: 'ini' },
  { data: {}, format: 'env' },
];
/** Each with what both the API server's message and ours say. */
const REFUSED = [
  [{ merge: true, data: {} }, 'merge needs a path'],
  [{ path, merge: true, binary: 'AA==' }, "binary can't be merged"],
  [{ path, merge: 'yes', data: {} }, '.merge'],
  [{ path, data: {}, append: ['a'] }, 'append needs merge'],
  [{ path, data: {}, merge: false, remove: ['a'] }, 'remove needs merge'],
  [{ path, data: {}, merge: true, remove: [''] }, '.remove[0]'],
  [{ data: {}, parse: true }, 'parse is for content'],
  [{ absent: true }, 'absent takes a path'],
  [{ path, absent: true, mode: '0600' }, 'absent takes a path, and no other field'],
  [{ path, absent: true, merge: true }, 'absent takes a path, and no other field'],
  [{ path, absent: true, content: '' }, ' one '],
  [{ path, absent: true, data: {} }, ' one '],
  [{ path, absent: false }, ' one '],
  [{ data: {}, format: 'xml' }, '.format'],
];

const manifestOf = (file) =>
  printManifests([
    {
      apiVersion: 'nodeconfig.dev/v1alpha1',
      kind: 'NodeFileSet',
      metadata: { name: 'a' },
      spec: { stream: 'a', config: { files: { a: file } } },
    },
  ]);
const problemsOf = (file) =>
  admit(parseManifests(manifestOf(file), 'a.yaml', 0).manifests).problems.map(({ message }) => message);

describe("a file's fields, read from a manifest", () => {
  it.each(ACCEPTED)('may be %j', (file) => expect(problemsOf(file)).toEqual([]));
  it.each(REFUSED)('may not be %j', (file, words) => expect(problemsOf(file).join()).toContain(words));
});

describeCluster("a file's fields, on the API server", () => {
  const cluster = useCluster({ audit: false });
  const dryRun = (files) =>
    cluster.kubectl(['create', '--dry-run=server', '-f', '-'], {
      input: files.map(manifestOf).join('---\n'),
    });

  it('get the same verdicts', async () => {
    expect(await dryRun(ACCEPTED)).toMatchObject({ code: 0, stderr: '' });
    const { stdout, stderr } = await dryRun(REFUSED.map(([file]) => file));
    expect(stdout).toBe('');
    expect(stderr.split(/^Error from server/m).slice(1)).toEqual(
      REFUSED.map(([, words]) => expect.stringContaining(words)),
    );
  });
});
