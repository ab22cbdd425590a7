import type { VNode } from 'preact';
import type { CompareScreen, Difference } from '../../../views/screens/compare.ts';
import { Diff } from '../parts/code.tsx';
import { NodeField } from '../parts/nodes.tsx';
import { Panel } from '../parts/panel.tsx';
import { RouteForm } from '../parts/route-form.tsx';
import { href, type Route } from '../route.ts';
import { counted } from '../words.ts';

type Comparison = NonNullable<CompareScreen['comparison']>;

const SIGNS = ['−', '+'];

function Differences({
  rows,
  nodes,
  stream,
}: {
  rows: Difference[];
  nodes: string[];
  stream?: string;
}): VNode {
  return (
    <table class="differences">
      <thead>
        <tr>
          <th scope="col">{stream ? 'Cause' : 'Label'}</th>
          {nodes.map((node, i) => (
            <th scope="col">
              {stream && <span class={`sign-${i}`}>{SIGNS[i]}</span>}
              <a href={href({ screen: 'node', node, stream })}>{node}</a>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ subject, sides }) => (
          <tr>
            <th scope="row">{subject.split(/(?=\/)/).flatMap((part) => [part, <wbr />])}</th>
            {sides.map(({ value, because }) => (
              <td>
                {value === undefined ? !because && <span class="muted">none</span> : <code>{value}</code>}
                {because && <p class="message muted">{because}</p>}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Streams({ nodes, labels, streams }: Comparison): VNode {
  const same = streams.filter(({ diff }) => diff === '');
  return (
    <>
      {streams
        .filter(({ diff }) => diff !== '')
        .map(({ name, causes, diff }) => (
          <Panel key={name} title={name}>
            <Differences rows={causes} nodes={nodes} stream={name} />
            <Diff diff={diff} />
          </Panel>
        ))}
      {same.length > 0 && (
        <p class="muted">They have the same files in {same.map(({ name }) => name).join(', ')}.</p>
      )}
      <Panel title={labels.length > 0 ? 'Labels that differ' : 'No label differs'}>
        {labels.length > 0 && <Differences rows={labels} nodes={nodes} />}
      </Panel>
    </>
  );
}

export function CompareForm({ route: { node, other } }: { route: Route }): VNode {
  return (
    <RouteForm route={{ screen: 'compare' }}>
      <NodeField name="node" label="Node" value={node} />
      <NodeField name="other" label="Other node" value={other} />
      <button>Compare</button>
    </RouteForm>
  );
}

export function Compare({ view: { comparison }, route }: { view: CompareScreen; route: Route }): VNode {
  const differing = comparison?.streams.filter(({ diff }) => diff !== '').length;
  const verdict = differing ? `differ in ${counted(differing, 'stream')}` : 'have the same files';
  return (
    <>
      <div class="title">
        <h1>{comparison ? `${comparison.nodes.join(' and ')} ${verdict}` : 'Compare two nodes'}</h1>
      </div>
      <CompareForm route={route} />
      {comparison && <Streams {...comparison} />}
    </>
  );
}
