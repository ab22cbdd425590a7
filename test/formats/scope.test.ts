/** scope-1.jsonl is the scope of a controller that has every flag which a scope holds. Never edit or remake it. */
import { expect, it } from 'vitest';
import { decodeScope, encodeScope } from '../../src/desired/scope.ts';
import { objectsIn } from './fixture.ts';

it('opens a scope in format 1, and has nothing to write', () => {
  const [stored] = objectsIn('scope-1.jsonl');
  expect(decodeScope(stored)).toEqual({
    allowedGroups: ['a.example.com', 'b.example.com'],
    targetNamespaces: ['default'],
    secretNamespaces: ['node-secrets'],
    verifyPods: true,
    hasPrometheus: true,
    allowDrain: true,
  });
  expect(encodeScope(decodeScope(stored), 'kcc-system').data).toEqual(stored.data);
});
