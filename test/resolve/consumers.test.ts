import { expect, it } from 'vitest';
import { mountingBinding } from '../../src/resolve/consumers.ts';

const boundKind = { apiVersion: 'apps/v1', kind: 'Deployment' };
const allowing = (...consumerNamespaces) => ({ spec: { consumerNamespaces } });

it.each([
  ['is in force', true, 'app', { boundKind, boundStream: 'app' }, allowing('shop')],
  ['has lost its namespace', true, 'app', { boundKind, boundStream: 'app' }, allowing()],
  ['has lost its ConfigStream', true, 'app', { boundKind, boundStream: 'app' }, undefined],
  ['is refused another stream', true, 'other', { boundKind, boundStream: 'app' }, allowing('shop')],
  ['is refused this stream', false, 'app', { boundKind, boundStream: 'other' }, allowing('shop')],
  ['was never let in', false, 'app', {}, allowing('shop')],
  ['was bound by version 0.1.0', true, 'app', { boundKind }, allowing('shop')],
])('a binding that %s has the stream mounted: %s', (_, mounts, stream, status, configStream) => {
  const metadata = { name: 'web', namespace: 'shop' };
  const binding = { kind: 'ConfigBinding', metadata, spec: { binding: { stream } }, status };
  expect(mountingBinding([binding], 'app', configStream)?.name).toBe(mounts ? 'web' : undefined);
});
