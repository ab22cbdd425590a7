import type { VNode } from 'preact';
import type { MissingScreen } from '../../viewer.ts';
import { NodeField } from '../parts/nodes.tsx';
import { RouteForm } from '../parts/route-form.tsx';
import { href, type Route } from '../route.ts';
import { CompareForm } from './compare.tsx';

export function Missing({
  view: { key, name, nearest },
  route,
}: {
  view: MissingScreen;
  route: Route;
}): VNode {
  const noun = key === 'other' ? 'node' : key;
  const unnamed = noun === 'node' ? 'Which node?' : 'There is no stream';
  return (
    <>
      <div class="title">
        <h1>{name === undefined ? unnamed : `There is no ${noun} “${name}”`}</h1>
      </div>
      {nearest !== undefined && (
        <p>
          The nearest is <a href={href({ ...route, [key]: nearest })}>{nearest}</a>.
        </p>
      )}
      {route.screen === 'compare' && <CompareForm route={route} />}
      {route.screen === 'node' && key === 'node' && (
        <RouteForm route={route}>
          <NodeField name="node" label="Node" value={name} />
          <button>Show</button>
        </RouteForm>
      )}
    </>
  );
}
