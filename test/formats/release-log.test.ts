/**
 * release-log-1.jsonl is a stream whose record has a log, with releases packed in format 1. Its target had the text
 * `v1`, a policy gave n01 `first` and then `second`, and the target then got `v2`. Never edit or remake it.
 */
import { expect, it } from 'vitest';
import { PIN_ANNOTATION } from '../../src/api/names.ts';
import { planFleet } from '../../src/fleet/model/fleet.ts';
import { releaseDetail, releasesOf } from '../../src/views/releases.ts';
import { objectsIn } from './fixture.ts';

it('a stored log lists its releases, has their diffs, and serves a pin', () => {
  const objects = objectsIn('release-log-1.jsonl');
  objects.find(({ kind }) => kind === 'NodeFileSet').metadata.annotations = { [PIN_ANNOTATION]: 'release/2' };
  const [stream] = planFleet({ objects, now: Date.parse('2030-01-02'), historyNamespace: 'ns' }).streams;
  const subject = { stream, target: stream.targets[0] };
  expect(releasesOf(subject).map(({ causes }) => causes[0].text)).toEqual([
    'revision 1',
    'policy p added',
    'policy p',
    'revision 2',
  ]);
  expect(releaseDetail(subject, 3).diff).toMatch(/^- +value: first\n\+ +value: second$/m);
  expect(stream.nodes.get('n01').rendered.bundle.files[0].content.toString()).toBe('first');
});
