/** `--label`: a node as it would be with other labels. */
import { isDnsSubdomain, labelKeyProblem, labelValueProblem } from '../../api/name-forms.ts';
import { NODES } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import { didYouMean } from '../../api/suggest.ts';
import { quoted } from '../../api/wording.ts';
import { ofKind, overlaid, type Fleet } from './fleet.ts';

/** A label without a value is one to remove. */
export type LabelEdits = ReadonlyMap<string, string | undefined>;

function parseLabel(text: string): [string, string | undefined] {
  const match = /^([^=]*)=(.*)$|^(.*)-$/s.exec(text);
  if (!match) throw new Error(`--label ${quoted(text)}: write KEY=VALUE, or KEY- to remove a label`);
  const [key, value] = [match[1] ?? match[3] ?? '', match[2]];
  const problem = labelKeyProblem(key) ?? labelValueProblem(value ?? '');
  if (problem) throw new Error(`--label: ${problem}`);
  return [key, value];
}

export function parseLabels(flags: readonly string[] = []): LabelEdits {
  return new Map(flags.flatMap((flag) => flag.split(',')).map(parseLabel));
}

const nodesIn = ({ objects }: Fleet): KubeObject[] => ofKind(objects, NODES);

export const nodeNamesIn = (fleet: Fleet): string[] => nodesIn(fleet).map(({ metadata }) => metadata.name);

/** The node needn't exist. */
export function withLabels(fleet: Fleet, name: string, edits: LabelEdits): Fleet {
  if (!isDnsSubdomain(name)) {
    throw new Error(`${quoted(name)} is no name for a node: use lower-case letters, digits, "-" and "."`);
  }
  const blank: KubeObject = { apiVersion: 'v1', kind: NODES.kind, metadata: { name } };
  const node = nodesIn(fleet).find(({ metadata }) => metadata.name === name) ?? blank;
  const merged = new Map([...Object.entries(node.metadata.labels ?? {}), ...edits]);
  const labels = Object.fromEntries(
    [...merged].filter((label): label is [string, string] => label[1] !== undefined),
  );
  return {
    ...fleet,
    objects: overlaid(fleet.objects, [{ ...node, metadata: { ...node.metadata, labels } }]),
  };
}

export function requireNode(fleet: Fleet, name: string, wayOut: string): void {
  const known = nodeNamesIn(fleet);
  if (known.includes(name)) return;
  const where = fleet.files ? 'the files have' : 'the cluster has';
  throw new Error(`${where} no Node ${quoted(name)}${didYouMean(name, known) || `: ${wayOut}`}`);
}

/** The fleet in which to look at one node, which must exist unless `--label` describes it. */
export function fleetFor(fleet: Fleet, node: string, edits: LabelEdits): Fleet {
  if (edits.size > 0) return withLabels(fleet, node, edits);
  requireNode(fleet, node, 'check its name, or describe it with --label KEY=VALUE');
  return fleet;
}
