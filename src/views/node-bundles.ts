/** What `kcc agent -f` gives its node: a bundle for each stream, straight from the files. */
import type { Bundle, BundleFile } from '../api/bundle.ts';
import type { StreamEntry } from '../api/kinds/node-config-state.ts';
import { describeRef, refOf } from '../api/object.ts';
import type { Versioner } from '../desired/secrets/states.ts';
import { keepsFiles } from '../desired/stream-input.ts';
import { planFleet, type Fleet } from '../fleet/model/fleet.ts';
import { describeAt } from '../fleet/model/problems.ts';
import { nodeNamesIn, withLabels, type LabelEdits } from '../fleet/model/what-if.ts';
import type { StreamPlan } from '../plan/types.ts';
import { invalidTargets, unregistered } from './findings.ts';

export interface NodeBundles {
  streams: StreamEntry[];
  bundles: Map<string, Bundle>;
  /** The streams whose deletionPolicy is Keep. */
  keeping: Set<string>;
  /** Why streams are held. */
  holds: string[];
  /** The files have Nodes, but nothing describes this one, as when its name is mistyped. */
  undescribed: boolean;
  wakeAt: number;
}

/** Files keep no record of which nodes an invalid target served, so any invalid target holds its whole stream. */
function holdsOn(stream: StreamPlan, fleet: Fleet, node: string): string[] {
  const goal = stream.nodes.get(node)?.goal;
  if (goal?.kind === 'held') return [describeAt(fleet, goal.fault.by, goal.fault.message)];
  return invalidTargets([stream]).map(({ object, message }) => describeAt(fleet, object, message));
}

export function nodeBundles(
  given: Fleet,
  node: string,
  labels: LabelEdits,
  versionOf: Versioner,
): NodeBundles {
  const values = new Map<string, Buffer>();
  const versioner: Versioner = (stream, path, value) => {
    const version = versionOf(stream, path, value);
    values.set(version, value);
    return version;
  };
  const opened = (file: BundleFile): BundleFile => ({
    ...file,
    content: values.get(file.secret?.version ?? '') ?? file.content,
  });
  const fleet = { ...withLabels(given, node, labels), versioner };
  const objects = fleet.objects.filter(({ kind, metadata }) => kind !== 'Node' || metadata.name === node);
  const { snapshot, streams } = planFleet({ ...fleet, objects });
  const savedAt = new Map(
    given.files?.manifests.map((one) => [describeRef(refOf(one.object)), one.modifiedAt]),
  );
  const entries = new Map<string, StreamEntry>();
  const [bundles, holds] = [new Map<string, Bundle>(), new Set<string>()];
  const hold = (name: string, causes: string[]): void => {
    entries.set(name, { name });
    for (const cause of causes) holds.add(`${name} is held: ${cause}`);
  };
  for (const stream of streams) {
    const [causes, goal] = [holdsOn(stream, fleet, node), stream.nodes.get(node)?.goal];
    if (causes.length > 0) hold(stream.name, causes);
    else if (goal?.kind === 'bundle') {
      const { bundle } = goal.rendered;
      // Saving the winner's file again is how a failed bundle is retried.
      const attempt = Math.max(1, Math.floor(savedAt.get(describeRef(goal.target.ref)) ?? 1));
      entries.set(stream.name, { name: stream.name, bundle: bundle.name, attempt });
      bundles.set(bundle.name, { ...bundle, files: bundle.files.map(opened) });
    }
  }
  for (const { stream } of unregistered(objects, snapshot))
    hold(stream, ['no KatalystCustomConfig registers it']);
  const wakeAt = Math.min(...streams.map((stream) => stream.wakeAt));
  const named = nodeNamesIn(given);
  const undescribed = labels.size === 0 && named.length > 0 && !named.includes(node);
  const keeping = new Set(streams.filter(({ input }) => keepsFiles(input)).map(({ name }) => name));
  return { streams: [...entries.values()], bundles, keeping, holds: [...holds], undescribed, wakeAt };
}
