/** A policy's image, command, args and plaintext overriders. Each returns why it couldn't, or nothing. */
import { getKey, type Json } from '../../api/json.ts';
import type {
  ImageOverrider,
  ListOverrider,
  PlaintextOverrider,
  PolicySpec,
} from '../../api/kinds/node-override-policy.ts';
import type { ObjectRef } from '../../api/object.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { kindOf } from '../../api/wording.ts';
import type { Path } from '../../schema/problem.ts';
import type { Author, Draft } from '../config/draft.ts';
import { locate, locateValue, toPointer } from '../config/pointer.ts';
import { findContainers } from './containers.ts';
import { overrideImage } from './image.ts';

interface Scope {
  predicate?: { path: string };
  containerName?: string;
}

/** The predicate's one field, or else `field` in each container. */
function placesOf(config: Json, scope: Scope, field: string): Result<{ path: Path; value?: Json }[]> {
  if (scope.predicate) {
    const place = locateValue(config, scope.predicate.path);
    return place.ok ? ok([place.value]) : place;
  }
  return ok(
    findContainers(config)
      .filter(({ fields }) => !scope.containerName || getKey(fields, 'name') === scope.containerName)
      .map(({ path, fields }) => ({ path: [...path, field], value: getKey(fields, field) })),
  );
}

/** `change` gives a field's new value, or nothing to leave it absent. */
function changeEach(
  draft: Draft,
  places: ReturnType<typeof placesOf>,
  author: Author,
  change: (value: Json | undefined) => Result<Json | undefined>,
): string | undefined {
  if (!places.ok) return places.error;
  for (const { path, value } of places.value) {
    const next = change(value);
    if (next.ok && next.value === undefined) continue;
    const problem = next.ok ? draft.set(path, next.value ?? null, author) : next.error;
    if (problem !== undefined) return `${toPointer(path)}: ${problem}`;
  }
  return undefined;
}

function applyImage(draft: Draft, overrider: ImageOverrider, author: Author): string | undefined {
  return changeEach(draft, placesOf(draft.config, overrider, 'image'), author, (image) => {
    if (image === undefined) return ok(undefined);
    return typeof image === 'string'
      ? overrideImage(image, overrider)
      : fail(`${kindOf(image)} is not an image`);
  });
}

function applyList(
  draft: Draft,
  overrider: ListOverrider,
  author: Author,
  field: string,
): string | undefined {
  const items = new Set<Json>(overrider.value);
  return changeEach(draft, placesOf(draft.config, overrider, field), author, (value) => {
    const list = value ?? [];
    if (!Array.isArray(list)) return fail(`${kindOf(list)} is not a list`);
    const next =
      overrider.operator === 'add' ? [...list, ...overrider.value] : list.filter((x) => !items.has(x));
    return ok(next.length === list.length ? undefined : next);
  });
}

function applyPlaintext(draft: Draft, overrider: PlaintextOverrider, author: Author): string | undefined {
  const { operator, path, value = null } = overrider;
  const place = (operator === 'add' ? locate : locateValue)(draft.config, path);
  if (!place.ok) return `can't ${operator} ${path}: ${place.error}`;
  if (operator === 'remove') return draft.remove(place.value.path, author);
  return draft[operator === 'add' ? 'insert' : 'set'](place.value.path, value, author);
}

export function* applyOverriders(
  draft: Draft,
  { overriders = {} }: PolicySpec,
  by: ObjectRef,
): Steps<string | undefined> {
  function* each<T>(
    name: string,
    list: readonly T[] | undefined,
    apply: (draft: Draft, overrider: T, author: Author) => string | undefined,
  ): Steps<string | undefined> {
    for (const [i, overrider] of (list ?? []).entries()) {
      yield;
      const problem = apply(draft, overrider, { by, via: name });
      if (problem !== undefined) return `overriders.${name}[${i}]: ${problem}`;
    }
    return undefined;
  }
  return (
    (yield* each('imageOverrider', overriders.imageOverrider, applyImage)) ??
    (yield* each('commandOverrider', overriders.commandOverrider, (...args) =>
      applyList(...args, 'command'),
    )) ??
    (yield* each('argsOverrider', overriders.argsOverrider, (...args) => applyList(...args, 'args'))) ??
    (yield* each('plaintext', overriders.plaintext, applyPlaintext))
  );
}
