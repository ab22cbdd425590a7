import type { VNode } from 'preact';
import { describeRef, keyOf } from '../../../api/object.ts';
import type { StreamScreen } from '../../../views/screens/stream.ts';
import type { Sample } from '../../timeline.ts';
import { Chart } from '../parts/chart.tsx';
import { Message } from '../parts/message.tsx';
import { NodeLinks } from '../parts/nodes.tsx';
import { Panel } from '../parts/panel.tsx';
import { Problems } from '../parts/problems.tsx';
import { ProgressLink } from '../parts/progress-link.tsx';
import { Releases } from '../parts/releases.tsx';
import { Bar, describeCounts, Mark, PHASE_OF_STATE, State } from '../parts/states.tsx';
import { StreamTabs } from '../parts/tabs.tsx';
import { href, type Route } from '../route.ts';
import { counted } from '../words.ts';

interface Props {
  view: StreamScreen & { timeline: readonly Sample[] };
  route: Route;
}

function Steps({ view: { steps, row } }: Pick<Props, 'view'>): VNode {
  return (
    <Panel title="Moves and gates">
      {steps.length === 0 && <p class="empty">No node is moving or waiting.</p>}
      <ul class="rows">
        {steps.map(({ phase, reason, message, nodes }) => (
          <li>
            <span class="line-up">
              <Mark phase={phase} />
              <strong>{reason}</strong>
              <span class="muted push">{counted(nodes.count)}</span>
            </span>
            {message && <p class="message">{message}</p>}
            <NodeLinks nodes={nodes} stream={row.name} most={2} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

/** The notices that someone has asked for. The others are among the problems. */
const SETTINGS = ['Paused', 'Observing'];
const MAX_WAVES = 30;

function Waves({ byLabel, rows, stream }: NonNullable<StreamScreen['waves']> & { stream: string }): VNode {
  return (
    <Panel title="Waves" note={`by ${byLabel}`}>
      <ol class="waves">
        {rows.slice(0, MAX_WAVES).map(({ value, waits, ...counts }) => (
          <li key={value}>
            <a href={href({ stream, q: value === undefined ? `!${byLabel}` : `${byLabel}=${value}` })}>
              {value ?? '(no such label)'}
            </a>
            <Bar counts={counts} />
            <span class="muted message">{waits?.replace(`${byLabel}=`, '') ?? describeCounts(counts)}</span>
          </li>
        ))}
      </ol>
      {rows.length > MAX_WAVES && <p class="empty">and {counted(rows.length - MAX_WAVES, 'more wave')}</p>}
    </Panel>
  );
}

function Targets({ view: { row, target, history } }: Pick<Props, 'view'>): VNode {
  return (
    <Panel title="Targets">
      <nav class="streams" aria-label="Targets">
        {row.targets.map((one) => {
          const to: Route = history
            ? { screen: 'stream', stream: row.name, target: describeRef(one) }
            : { stream: row.name, color: 'target', only: keyOf(one) };
          return (
            <ProgressLink
              key={describeRef(one)}
              name={keyOf(one)}
              row={one}
              to={to}
              isCurrent={history && describeRef(one) === target}
            />
          );
        })}
      </nav>
    </Panel>
  );
}

export function Stream({ view }: Props): VNode {
  const { row, streams, problems, timeline, history, waves, target, releases, release } = view;
  const tabs = streams.map(({ name, state }) => ({ name, phase: PHASE_OF_STATE[state] }));
  return (
    <>
      <div class="title">
        <h1>{row.name}</h1>
        <State {...row} />
        {row.state !== 'stalled' && (
          <span class="muted summary" title={row.message}>
            {row.message}
          </span>
        )}
      </div>
      <StreamTabs streams={tabs} current={row.name} route={{ screen: 'stream' }} />
      <Problems problems={problems} />
      {row.notices
        .filter(({ reason }) => SETTINGS.includes(reason))
        .map(({ message }) => (
          <Message text={message} />
        ))}
      {!history && <p class="muted">Files have no history, so this is the end state of any rollout.</p>}
      <div class={history || waves ? 'columns side-first' : undefined}>
        <div class="stack">
          {history && <Steps view={view} />}
          <Targets view={view} />
        </div>
        <div class="stack">
          {history && <Chart samples={timeline} counts={row} />}
          {waves && <Waves {...waves} stream={row.name} />}
          {target && release && (
            <Releases
              target={target}
              releases={releases}
              shown={release}
              route={{ screen: 'stream', stream: row.name, target }}
            />
          )}
        </div>
      </div>
    </>
  );
}
