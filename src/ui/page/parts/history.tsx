import type { VNode } from 'preact';
import type { NodeHistory } from '../../../views/node-history.ts';
import { href } from '../route.ts';
import { Panel } from './panel.tsx';
import { Time } from './time.tsx';

/** A node's last changes in one stream, the newest first. */
export function History({ changes, note }: NodeHistory): VNode {
  return (
    <Panel title="History" note={note}>
      {changes.length > 0 && (
        <table class="log">
          <thead>
            <tr>
              {['When', 'Release', 'Outcome', 'Change'].map((title) => (
                <th scope="col">{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {changes
              .toReversed()
              .map(({ at, stream, target, release, outcome, from, to, ran = [], reason, message }) => (
                <tr>
                  <td>
                    <Time at={at} />
                  </td>
                  <td>
                    {release !== undefined && (
                      <a
                        href={href({ screen: 'stream', stream, target, release: String(release) })}
                        title={target}
                      >
                        #{release}
                      </a>
                    )}
                  </td>
                  <td class={outcome === 'Failed' ? 'bad' : undefined}>{outcome}</td>
                  <td class="wide">
                    <code>
                      {from ?? 'no files'} → {to ?? 'no files'}
                    </code>
                    {ran.length > 0 && <p class="message muted">ran {ran.join(', ')}</p>}
                    {reason && <p class="message">{[reason, message?.trim()].filter(Boolean).join(': ')}</p>}
                  </td>
                </tr>
              ))}
          </tbody>
        </table>
      )}
    </Panel>
  );
}
