/** All that a page shows follows from the fragment of its URL, such as `#/node?node=gpu-1&stream=containerd`. */
import { useEffect, useState } from 'preact/hooks';
import type { Query } from '../viewer.ts';

/** `color` and `only` concern the map alone, and the server doesn't hear of them. */
export type Route = Query & { color?: string; only?: string };

export function paramsOf(route: Route): string {
  const given = Object.entries<string | undefined>(route).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  return new URLSearchParams(given).toString();
}

export function href({ screen = 'fleet', ...rest }: Route): string {
  const params = paramsOf(rest);
  return `#/${screen}${params && `?${params}`}`;
}

/** Each key of a search replaces the entry of the browser's history, so Back leaves the search in one step. */
export function go(route: Route, how: 'assign' | 'replace' = 'assign'): void {
  location[how](href(route));
}

function currentRoute(): Route {
  const [, screen, params] = /^#\/(\w+)\??(.*)/.exec(location.hash) ?? [];
  return { ...Object.fromEntries(new URLSearchParams(params)), screen: screen ?? 'fleet' };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}
