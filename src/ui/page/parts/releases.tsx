/** A target's releases, and what one of them changed. */
import type { VNode } from 'preact';
import type { Phase } from '../../../plan/types.ts';
import type { ReleaseDetail, ReleaseRow } from '../../../views/releases.ts';
import { href, type Route } from '../route.ts';
import { number } from '../words.ts';
import { Diff } from './code.tsx';
import { Command } from './command.tsx';
import { Message } from './message.tsx';
import { Panel } from './panel.tsx';
import { Mark } from './states.tsx';
import { Time } from './time.tsx';

const MARKS: Record<ReleaseRow['outcome'], Phase> = {
  Complete: 'ready',
  RollingOut: 'moving',
  Halted: 'failed',
  Superseded: 'waiting',
  Retracted: 'waiting',
};

function Causes({ causes, moreCauses }: ReleaseRow): VNode {
  return (
    <>
      {causes.map(({ text, manager, changeCause }) => (
        <p class="message">
          {text}{' '}
          <span class="muted">{[manager && `by ${manager}`, changeCause].filter(Boolean).join(': ')}</span>
        </p>
      ))}
      {moreCauses > 0 && <p class="muted">and {number(moreCauses)} more</p>}
    </>
  );
}

interface Props {
  target: string;
  releases: ReleaseRow[];
  shown: ReleaseDetail;
  route: Route;
}

export function Releases({ target, releases, shown, route }: Props): VNode {
  const { release, roles, outcome, failure, diff, note } = shown;
  const isWayBack = !roles.includes('current') && outcome === 'Complete';
  return (
    <>
      <Panel title="Releases" note={`of ${target}`}>
        <table class="log">
          <thead>
            <tr>
              {['Release', 'When', 'Outcome', 'Cause', 'Nodes'].map((title) => (
                <th scope="col">{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {releases.map((row) => (
              <tr key={row.release} class={row.release === release ? 'chosen' : undefined}>
                <th scope="row">
                  <a
                    href={href({ ...route, release: String(row.release) })}
                    aria-current={row.release === release}
                    aria-label={`Release ${row.release}`}
                  >
                    #{row.release}
                  </a>{' '}
                  <span class="muted">{row.roles.join(', ')}</span>
                </th>
                <td>
                  <Time at={row.time} />
                </td>
                <td>
                  <Mark phase={MARKS[row.outcome]} /> {row.outcome}
                </td>
                <td class="wide">
                  <Causes {...row} />
                </td>
                <td>{number(row.nodes)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Panel>
      <Panel title={`What release ${release} changed`} note={note}>
        {failure && (
          <div class="body bad">
            <Message
              text={`It failed${failure.node ? ` on ${failure.node}` : ''}: ${failure.message.trim()}`}
            />
          </div>
        )}
        {diff !== '' && <Diff diff={diff} />}
      </Panel>
      <div class="commands">
        {isWayBack && <Command words={['rollout', 'pin', target, '--to-release', String(release)]} />}
        {releases.some((row) => row.roles.includes('pinned')) && (
          <Command words={['rollout', 'unpin', target]} />
        )}
      </div>
    </>
  );
}
