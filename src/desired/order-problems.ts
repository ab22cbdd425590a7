/** What is wrong with the fields of a ConfigStream that say which nodes may move, and in which order. */
import { parseSelector } from '../resolve/selector.ts';
import type { Snapshot } from './snapshot.ts';
import type { StreamInput } from './stream-input.ts';

export function dependenciesOf({ configStreams }: Pick<Snapshot, 'configStreams'>, stream: string): string[] {
  return configStreams.get(stream)?.spec?.dependsOn ?? [];
}

/** The shortest way by which the stream depends on itself, if it does. */
function cycleOf(snapshot: Snapshot, stream: string): string[] | undefined {
  const ways = new Map([[stream, [stream]]]);
  for (const [name, way] of ways) {
    for (const next of dependenciesOf(snapshot, name)) {
      if (next === stream) return [...way, next];
      if (!ways.has(next)) ways.set(next, [...way, next]);
    }
  }
  return undefined;
}

/** A label's key is the one kind of selector that is a single word. */
function isLabelKey(text: string): boolean {
  return /^[-\w./]+$/.test(text) && parseSelector(text).ok;
}

export function orderProblems({ snapshot, name, configStream }: StreamInput): string[] {
  const { nodeLabelSelector = '', waves } = configStream?.spec?.rollout ?? {};
  const [movable, cycle] = [parseSelector(nodeLabelSelector), cycleOf(snapshot, name)];
  return [
    !movable.ok && `spec.rollout.nodeLabelSelector: ${movable.error}`,
    waves &&
      !isLabelKey(waves.byLabel) &&
      'spec.rollout.waves.byLabel: expected the key of a label, such as topology.kubernetes.io/zone',
    cycle && `spec.dependsOn: the streams wait for each other: ${cycle.join(' → ')}`,
  ].filter((problem) => typeof problem === 'string');
}
