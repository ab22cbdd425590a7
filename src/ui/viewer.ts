/** Works out the screen that one page has asked for, again for each new plan. */
import { describeRef } from '../api/object.ts';
import { messageOf } from '../api/result.ts';
import { nearest } from '../api/suggest.ts';
import { bundleFinder, type FindBundle } from '../fleet/model/fleet.ts';
import { Replanner } from '../fleet/model/replanner.ts';
import { parseLabels, withLabels } from '../fleet/model/what-if.ts';
import type { StreamPlan } from '../plan/types.ts';
import { nodeHistory } from '../views/node-history.ts';
import { compareScreen, type CompareScreen } from '../views/screens/compare.ts';
import { fleetScreen, type FleetScreen } from '../views/screens/fleet.ts';
import { labelsOf, mostUrgentOn, nodeStream, type NodeScreen } from '../views/screens/node.ts';
import { mostUrgent } from '../views/screens/rows.ts';
import { streamScreen, type StreamScreen } from '../views/screens/stream.ts';
import type { Planned } from './live-fleet.ts';
import type { Sample } from './timeline.ts';

/** The part of a page's URL that decides what the server sends. */
export type Query = Partial<
  Record<'screen' | 'stream' | 'node' | 'other' | 'group' | 'q' | 'label' | 'target' | 'release', string>
>;

/** The URL names something that doesn't exist, or not yet. */
export interface MissingScreen {
  screen: 'missing';
  key: 'node' | 'other' | 'stream' | 'target' | 'release';
  name?: string;
  nearest?: string;
}

export type Screen =
  FleetScreen | (StreamScreen & { timeline: readonly Sample[] }) | NodeScreen | CompareScreen | MissingScreen;

function missingFrom(view: StreamScreen, { target, release }: Query): MissingScreen | undefined {
  if (target !== undefined && target !== view.target)
    return {
      screen: 'missing',
      key: 'target',
      name: target,
      nearest: nearest(target, view.row.targets.map(describeRef)),
    };
  if (release === undefined || release === String(view.release?.release)) return undefined;
  const distance = (number: number): number => Math.abs(number - Number(release));
  const [closest] = view.releases.map((row) => row.release).sort((a, b) => distance(a) - distance(b));
  return { screen: 'missing', key: 'release', name: release, nearest: closest?.toString() };
}

export class Viewer {
  readonly #query: Query;
  readonly #whatIf = new Replanner();
  /** What was chosen for the page stays, so that it doesn't jump when another stream gets into trouble. */
  readonly #chosen: Pick<Query, 'stream' | 'target'> = {};
  #find?: FindBundle;

  constructor(query: Query) {
    this.#query = query;
  }

  async screenOf(planned: Planned): Promise<Screen> {
    const { fleet, plan, timelines } = planned;
    const { screen, node, other, label, group, q, release, target = this.#chosen.target } = this.#query;
    const find = (this.#find ??= bundleFinder(fleet));
    const unknown = (key: 'node' | 'other'): MissingScreen | undefined => {
      const name = this.#query[key];
      if (name === undefined || plan.snapshot.nodes.has(name)) return undefined;
      return { screen: 'missing', key, name, nearest: nearest(name, plan.snapshot.nodes.keys()) };
    };
    if (screen === 'compare')
      return (
        unknown('node') ??
        unknown('other') ??
        (node && other ? compareScreen(plan, [node, other], find) : { screen })
      );

    if (screen === 'node' && !node) return { screen: 'missing', key: 'node' };
    const stream = this.#streamIn(plan.streams);
    const name = this.#query.stream;
    if (!stream && (name !== undefined || screen === 'stream')) {
      const names = plan.streams.map((one) => one.name);
      return { screen: 'missing', key: 'stream', name, nearest: nearest(name ?? '', names) };
    }
    if (screen === 'node' && node)
      return (label ? undefined : unknown('node')) ?? this.#nodeScreen(planned, node, stream, find);
    if (screen !== 'stream' || !stream)
      return fleetScreen(fleet, plan, stream, { groupBy: group, search: q });
    const view = streamScreen(fleet, plan, stream, { target, release });
    this.#chosen.target = view.target;
    return missingFrom(view, this.#query) ?? { ...view, timeline: timelines.get(stream.name) ?? [] };
  }

  #streamIn(streams: readonly StreamPlan[]): StreamPlan | undefined {
    const { stream: asked, node } = this.#query;
    const found = streams.find(({ name }) => name === (asked ?? this.#chosen.stream));
    if (found || asked !== undefined) return found;
    const urgent = node ? mostUrgentOn(node, streams) : mostUrgent(streams);
    this.#chosen.stream = urgent?.name;
    return urgent;
  }

  /** The stream's plan if the node had the labels to try, or why they can't be tried. */
  #imagined(
    { fleet }: Planned,
    node: string,
    { name }: StreamPlan,
  ): { stream?: StreamPlan; refusal?: string } {
    const words = this.#query.label?.split(/[\s,]+/).filter(Boolean) ?? [];
    if (words.length === 0) return {};
    try {
      return { stream: this.#whatIf.plan(withLabels(fleet, node, parseLabels(words)), name).streams[0] };
    } catch (error) {
      return { refusal: messageOf(error).replace(/^--label:? /, '') };
    }
  }

  async #nodeScreen(
    planned: Planned,
    node: string,
    real: StreamPlan | undefined,
    find: FindBundle,
  ): Promise<NodeScreen> {
    const { fleet, plan } = planned;
    const { stream = real, refusal } = real ? this.#imagined(planned, node, real) : {};
    const [nodePlan, whatIf] = [stream?.nodes.get(node), stream !== real];
    return {
      screen: 'node',
      node,
      history:
        stream && !fleet.files && !whatIf
          ? nodeHistory(plan.snapshot, node, { stream: stream.name })
          : undefined,
      labels: labelsOf((nodePlan?.node ?? plan.snapshot.nodes.get(node))?.facts.labels),
      refusal,
      whatIf,
      streams: plan.streams.map(({ name, nodes }) => ({ name, phase: nodes.get(node)?.phase ?? 'none' })),
      stream: stream && nodePlan && (await nodeStream(stream, nodePlan, whatIf, find)),
    };
  }
}
