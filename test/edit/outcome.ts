import type { Edited } from '../../src/edit/editor.ts';

export function must<T>(result: Edited<T>): T {
  if (!result.ok) throw new Error(result.error);
  return result.value;
}

export function errorOf(result: Edited<unknown>): string {
  if (result.ok) throw new Error(`expected a refusal, but got ${JSON.stringify(result.value)}`);
  return result.error;
}
