import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { groupBy } from '../../../api/maps.ts';
import { describeRef, keyOf } from '../../../api/object.ts';
import type { AuthoredFile, ChangeText } from '../../../views/authors.ts';
import type { NodeScreen, NodeStream, VersionName } from '../../../views/screens/node.ts';
import { Diff, Lines, linesOf } from '../parts/code.tsx';
import { Command } from '../parts/command.tsx';
import { History } from '../parts/history.tsx';
import { Message } from '../parts/message.tsx';
import { Panel } from '../parts/panel.tsx';
import { RouteForm } from '../parts/route-form.tsx';
import { Mark, phaseName } from '../parts/states.tsx';
import { StreamTabs } from '../parts/tabs.tsx';
import { Time } from '../parts/time.tsx';
import { href, paramsOf, type Route } from '../route.ts';
import { counted } from '../words.ts';

interface Props {
  view: NodeScreen;
  route: Route;
}

function Ladder({ stream: { name, ladder, omitted } }: { stream: NodeStream }): VNode {
  return (
    <Panel title="Targets" note="the first that matches wins">
      <ol class="ladder">
        {ladder.map(({ outcome, reason, rank, ...ref }) => (
          <li key={describeRef(ref)} class={outcome}>
            <span class="line-up">
              <a href={href({ screen: 'stream', stream: name, target: describeRef(ref) })}>{keyOf(ref)}</a>
              {rank && <span class="muted">{rank}</span>}
              <span class="outcome push">{outcome}</span>
            </span>
            <p class="message">{reason}</p>
          </li>
        ))}
      </ol>
      {omitted > 0 && <p class="empty">{counted(omitted, 'more target')} that don't match</p>}
      {!ladder.some(({ outcome }) => outcome === 'won') && <p class="empty">No target serves this node.</p>}
    </Panel>
  );
}

function describeVersion({ source, revision, configHash, hash }: VersionName): string {
  if (hash === null) return 'no files';
  const version = revision ? `revision ${revision}` : configHash && `config ${configHash}`;
  return `${version && source ? `${version} of ${keyOf(source)}, ` : ''}content ${hash}`;
}

/** Its words are those of `kcc explain`. */
function Facts({ stream }: { stream: NodeStream }): VNode {
  const { gets, next, expiresAt, pinned, gate, halt, held, down, report, watch, pods, phase } = stream;
  const cause = [report?.reason, report?.message].filter(Boolean).join(': ');
  const agent = report && [
    `${report.phase}${report.current ? '' : '; it has yet to answer the latest change'}`,
    cause,
    ...(report.paths ?? []),
  ];
  const facts: [term: string, text: ComponentChildren, isBad?: boolean][] = [
    ['gets', describeVersion(gets)],
    ['next', next && describeVersion(next)],
    ['expires', expiresAt && <Time at={expiresAt} />],
    [
      'pinned',
      pinned &&
        `to ${stream.pinnedRelease === null ? '' : `release ${stream.pinnedRelease}, `}config ${pinned}`,
    ],
    ['gate', gate && !halt && `${gate.reason}: ${gate.message}`],
    ['halt', halt && <Message text={halt} />, true],
    ['held', held, true],
    ['down', down !== gate?.message && down],
    ['agent', agent?.filter(Boolean).join('\n'), report?.phase === 'Failed'],
    ['watch', watch, phase === 'failed'],
    ['pods', pods && `${pods.state}: ${pods.message}`, pods?.state === 'failed'],
  ];
  return (
    <dl class="panel facts">
      {facts
        .filter(([, text]) => text)
        .map(([term, text, isBad]) => (
          <div key={term} class={isBad ? 'bad' : undefined}>
            <dt>{term}</dt>
            <dd class="message">{text}</dd>
          </div>
        ))}
    </dl>
  );
}

function Author({ by, via, from }: ChangeText): VNode {
  return (
    <span class="author">
      <strong>{by}</strong> {via}
      {from !== undefined && (
        <span class="was">
          was <code>{from}</code>
        </span>
      )}
    </span>
  );
}

function File({ name, path, notes, text, authors }: AuthoredFile): VNode {
  const byLine = groupBy(authors, ({ line }) => line);
  const draw = (line: string, i: number): VNode => (
    <div class={byLine.has(i) ? 'numbered authored' : 'numbered'} data-line={i + 1}>
      <span class="line">{line}</span>
      {byLine.has(i) && (
        <span class="authors">
          {byLine.get(i)?.map((author) => (
            <Author {...author} />
          ))}
        </span>
      )}
    </div>
  );
  return (
    <Panel title={name} note={(notes.length > 0 ? notes : [path]).join(' · ')}>
      {text !== undefined && <Lines lines={linesOf(text)} draw={draw} marked={byLine} />}
    </Panel>
  );
}

function OtherChanges({ changes }: { changes: ChangeText[] }): VNode {
  return (
    <Panel title="Changes that are on no line">
      <ul class="rows">
        {changes.map((change) => (
          <li>
            <code class="message">
              {change.path} {change.to === undefined ? 'is removed' : `= ${change.to}`}
            </code>
            <Author {...change} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

/** A cloud's node has dozens. */
const FIRST_LABELS = 10;

function Labels({ view: { labels, refusal, whatIf }, route }: Props): VNode {
  const [most, setMost] = useState(FIRST_LABELS);
  return (
    <Panel title="Labels">
      <div class="body">
        <RouteForm route={route}>
          <input
            key={route.label}
            name="label"
            aria-label="Labels to try"
            placeholder="What if? key=value, or key- to remove"
            defaultValue={route.label}
            autocomplete="off"
            spellcheck={false}
            aria-invalid={refusal !== undefined}
          />
          <button>Try</button>
        </RouteForm>
        {refusal && (
          <p class="message bad" role="alert">
            {refusal}
          </p>
        )}
        <div class="labels">
          {labels.slice(0, most).map(([key, value]) => (
            <a key={key} href={href({ stream: route.stream, q: `${key}=${value}` })}>
              <span class="muted">{key}=</span>
              {value}
            </a>
          ))}
          {labels.length === 0 && !whatIf && <span class="muted">It has none.</span>}
        </div>
      </div>
      {labels.length > most && (
        <button class="more" onClick={() => setMost(Infinity)}>
          Show {counted(labels.length - most, 'more label')}
        </button>
      )}
    </Panel>
  );
}

export function Node({ view, route: asked }: Props): VNode {
  const { node, streams, stream, whatIf } = view;
  const route = { screen: 'node', node, stream: stream?.name, label: asked.label };
  const tried = whatIf ? (route.label?.split(/[\s,]+/).filter(Boolean) ?? []) : [];
  return (
    <>
      <div class="title">
        <h1>{node}</h1>
        {stream && !whatIf && (
          <span class="state">
            <Mark phase={stream.phase} />
            {phaseName(stream.phase)}
          </span>
        )}
        <a class="push" href={href({ screen: 'compare', node })}>
          Compare with another node
        </a>
      </div>
      <StreamTabs streams={streams} current={stream?.name} route={route} />
      {whatIf && (
        <p class="what-if" role="status">
          This is the node as it would be with <code>{tried.join(', ')}</code>. Nothing has changed.{' '}
          <a href={href({ ...route, label: undefined })}>Show it as it is</a>
        </p>
      )}
      <div class="columns side-first wide-side">
        <div class="stack">
          {stream && <Ladder stream={stream} />}
          <Labels view={view} route={route} />
        </div>
        {stream && (
          <div class="stack" key={paramsOf(route)}>
            <Facts stream={stream} />
            {stream.files.map((file) => (
              <File key={file.name} {...file} />
            ))}
            {stream.elsewhere.length > 0 && <OtherChanges changes={stream.elsewhere} />}
            {stream.pending && (
              <Panel title={`What the current release ${stream.halt ? 'would have changed' : 'will change'}`}>
                <Diff diff={stream.pending} />
              </Panel>
            )}
            {view.history && <History {...view.history} />}
            <div class="commands">
              <Command
                words={[
                  'explain',
                  node,
                  '--stream',
                  stream.name,
                  ...tried.flatMap((label) => ['--label', label]),
                ]}
              />
            </div>
          </div>
        )}
      </div>
    </>
  );
}
