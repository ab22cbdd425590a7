import type { ComponentChildren, VNode } from 'preact';
import { go, type Route } from '../route.ts';

/** A form that leads to `route`, with each of its fields as the parameter of that name. */
export function RouteForm({ route, children }: { route: Route; children: ComponentChildren }): VNode {
  const submit = (event: Event & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const fields = [...event.currentTarget.querySelectorAll('input')].map(
      ({ name, value }) => [name, value.trim() || undefined] as const,
    );
    go({ ...route, ...Object.fromEntries(fields) });
  };
  return (
    <form class="fields" onSubmit={submit}>
      {children}
    </form>
  );
}
