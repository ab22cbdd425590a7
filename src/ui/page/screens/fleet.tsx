import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { groupBy } from '../../../api/maps.ts';
import type { Cell, FleetScreen, NodeMap } from '../../../views/screens/fleet.ts';
import { MapCells, winnerLook } from '../parts/node-map.tsx';
import { NodeLinks } from '../parts/nodes.tsx';
import { Panel } from '../parts/panel.tsx';
import { Problems } from '../parts/problems.tsx';
import { ProgressLink } from '../parts/progress-link.tsx';
import { phaseName, PHASES } from '../parts/states.tsx';
import { Time } from '../parts/time.tsx';
import { go, href, type Route } from '../route.ts';
import { counted, number } from '../words.ts';

interface Props {
  view: FleetScreen;
  route: Route;
}

const MAX_LEGEND = 16;

function headline({ problems, streams }: FleetScreen): string {
  if (problems.length > 0) return counted(problems.length, 'problem');
  if (streams.length === 0) return 'There is no target and no stream';
  const busy = streams.filter(({ state }) => state !== 'ready').length;
  return busy > 0 ? `No problems, and ${counted(busy, 'rollout')} under way` : 'No problems';
}

function Streams({ view: { streams, map }, route }: Props): VNode {
  return (
    <nav class="panel streams" aria-label="Streams">
      {streams.map((row) => (
        <ProgressLink
          key={row.name}
          name={row.name}
          row={row}
          to={{ ...route, stream: row.name, only: undefined }}
          isCurrent={row.name === map?.stream}
        />
      ))}
    </nav>
  );
}

function Overrides({ overrides }: Pick<FleetScreen, 'overrides'>): VNode {
  return (
    <Panel title="Overrides">
      <ul class="rows">
        {overrides.map(({ stream, nodes, expiresAt }) => (
          <li>
            <NodeLinks nodes={{ names: nodes, count: nodes.length }} stream={stream} most={3} />
            <span class="muted">
              {stream}, ends <Time at={expiresAt} />
            </span>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

/** What the legend calls a cell. */
function kindOf({ phase, winner }: Cell, { targets }: NodeMap, byWinner: boolean): string {
  return byWinner ? (targets[winner ?? -1] ?? phaseName('none')) : phaseName(phase);
}

/** Each entry narrows the map to its own nodes. */
function Legend({ map, byWinner, route }: { map: NodeMap; byWinner: boolean; route: Route }): VNode {
  const counts = useMemo(
    () =>
      groupBy(
        map.groups.flatMap(({ cells }) => cells),
        (cell) => kindOf(cell, map, byWinner),
      ),
    [map, byWinner],
  );
  const kinds = byWinner
    ? map.targets.map((name, i) => ({ name, look: winnerLook(i) }))
    : PHASES.map((name) => ({ name, look: { class: `mark ${name}` } }));
  const entries = [...kinds, { name: phaseName('none'), look: winnerLook(undefined) }].filter(
    ({ name }) => counts.has(name) || name === route.only,
  );
  return (
    <div class="legend">
      {entries.slice(0, MAX_LEGEND).map(({ name, look }) => (
        <button
          key={name}
          aria-pressed={name === route.only}
          onClick={() => go({ ...route, only: name === route.only ? undefined : name })}
        >
          <span {...look} aria-hidden="true" />
          {name} <span class="muted">{number(counts.get(name)?.length ?? 0)}</span>
        </button>
      ))}
      {entries.length > MAX_LEGEND && (
        <span class="muted">and {counted(entries.length - MAX_LEGEND, 'more target')}</span>
      )}
    </div>
  );
}

function MapPanel({ view, map, route }: Props & { map: NodeMap }): VNode {
  const [byWinner, { only }] = [route.color === 'target', route];
  const narrowed = useMemo(() => {
    if (only === undefined) return map;
    const groups = map.groups.map(({ title, cells }) => ({
      title,
      cells: cells.filter((cell) => kindOf(cell, map, byWinner) === only),
    }));
    return { ...map, groups: groups.filter(({ cells }) => cells.length > 0) };
  }, [map, byWinner, only]);
  const color = (value: string | undefined, title: string): VNode => (
    <button
      aria-pressed={byWinner === (value !== undefined)}
      onClick={() => go({ ...route, color: value, only: undefined })}
    >
      {title}
    </button>
  );
  const tools = (
    <>
      <a href={href({ screen: 'stream', stream: map.stream })}>Rollout</a>
      <span class="switch" role="group" aria-label="Colour by">
        {color(undefined, 'State')}
        {color('target', 'Target')}
      </span>
      <select
        aria-label="Group by"
        value={map.groupBy}
        onChange={({ currentTarget }) => go({ ...route, group: currentTarget.value })}
      >
        <option value="">No groups</option>
        {[...new Set([...view.labelKeys, map.groupBy])].filter(Boolean).map((key) => (
          <option value={key}>by {key}</option>
        ))}
      </select>
    </>
  );
  return (
    <Panel title={map.stream} tools={tools}>
      <Legend map={map} byWinner={byWinner} route={route} />
      {narrowed.groups.length > 0 ? (
        <MapCells map={narrowed} byWinner={byWinner} />
      ) : (
        <p class="empty">
          {view.nodes > 0
            ? 'No node matches.'
            : 'There is no Node. With -f, add the output of kubectl get nodes -o yaml.'}
        </p>
      )}
    </Panel>
  );
}

export function Fleet({ view, route: asked }: Props): VNode {
  const { nodes, problems, streams, overrides, map } = view;
  const route = { ...asked, stream: map?.stream };
  return (
    <>
      <div class="title">
        <h1>{headline(view)}</h1>
        <span class="muted">
          {counted(nodes)} · {counted(streams.length, 'stream')}
        </span>
      </div>
      <Problems problems={problems} />
      {map && (
        <div class="columns side-first">
          <div class="stack">
            <Streams view={view} route={route} />
            {overrides.length > 0 && <Overrides overrides={overrides} />}
          </div>
          <MapPanel view={view} map={map} route={route} />
        </div>
      )}
    </>
  );
}
