/** `dependsOn`: whether a node has loaded what it must, in other streams, before it takes a change of this one. */
import type { FleetNode } from '../../api/node.ts';
import { dependenciesOf } from '../../desired/order-problems.ts';
import type { DesiredNode } from '../../desired/types.ts';
import { nodeStateOf, type NodeState } from '../node/states.ts';
import type { QueuedNode, Rollout } from '../types.ts';

/** What a node should have in another stream. It gives `undefined` while that stream has edits that are yet to be planned. */
export type OtherStreams = (
  stream: string,
  node: FleetNode,
) => Pick<DesiredNode, 'winner' | 'rendered'> | undefined;

type Wanted = NonNullable<ReturnType<OtherStreams>>;

const describeHalt = (stream: string): string => `it waits for ${stream}, whose release is halted`;

function whyBehind(
  stream: string,
  { winner, rendered }: Wanted,
  { entry, progress }: NodeState,
): string | false {
  if (winner?.record.halt) return describeHalt(stream);
  const isLoaded = progress === 'loaded' && rendered?.ok && rendered.bundle.name === entry?.bundle;
  return !isLoaded && `it has yet to load the current release of ${stream}`;
}

/** A joining node is given the stable release. If there is none, it has nothing to wait for. */
function whyJoinWaits(stream: string, { winner }: Wanted, { entry, files }: NodeState): string | false {
  const waits = entry?.bundle ? files !== 'loaded' : winner?.serving.stable !== undefined;
  return waits && `it has yet to load the stable release of ${stream}`;
}

export function whyDependencyHalted(
  node: FleetNode,
  { name, input }: Rollout,
  others: OtherStreams,
): string | undefined {
  const halted = dependenciesOf(input.snapshot, name).find(
    (stream) => others(stream, node)?.winner?.record.halt,
  );
  return halted && describeHalt(halted);
}

export function whyDependent(
  { node, pending }: QueuedNode,
  { name, input: { snapshot } }: Rollout,
  others: OtherStreams,
): string | undefined {
  const { history } = snapshot;
  for (const stream of dependenciesOf(snapshot, name)) {
    const wanted = others(stream, node);
    if (!wanted) return `it waits until ${stream} has been planned`;
    if (!wanted.winner) continue;
    const own = { name: node.facts.name, ready: node.ready };
    const state = nodeStateOf(
      own,
      stream,
      history?.stateOf(own.name),
      history?.podsOn?.bind(undefined, stream),
    );
    const why = (pending.cause === 'join' ? whyJoinWaits : whyBehind)(stream, wanted, state);
    if (why) return why;
  }
  return undefined;
}
