import { listExamples } from '../../api/limits.ts';
import { describeRef } from '../../api/object.ts';
import { countOf } from '../../api/wording.ts';
import { costOf, type Comparison, type Group, type Waiting } from '../../views/diff/compare.ts';
import { describeFault, describeNodes } from '../../views/findings.ts';
import { colors, field, paragraphs, wrap } from './layout.ts';
import { oneLine, printable } from './terminal.ts';

/** Templates can give each node a change of its own. */
const MAX_GROUPS = 50;

function paintLine(line: string): string {
  const text = printable(line);
  if (/^(---|\+\+\+) /.test(line)) return colors.bold(text);
  if (line.startsWith('@@')) return colors.cyan(text);
  return line.startsWith('+') ? colors.green(text) : line.startsWith('-') ? colors.red(text) : text;
}

export function diffLines(diff: string): string[] {
  return diff.split('\n').slice(0, -1).map(paintLine);
}

function heading(stream: string, nodes: readonly string[], one: string, many: string): string {
  return colors.bold(oneLine(`${stream}: ${countOf(nodes.length)} ${nodes.length === 1 ? one : many}`));
}

function groupText({ stream, nodes, diff, actions, drains, pods, bindings, note }: Group): string[] {
  const bound = pods.length > 0 ? listExamples(pods) : `the pods of ConfigBinding ${bindings.join(', ')}`;
  return [
    heading(stream, nodes, 'changes', 'change'),
    ...field('nodes', listExamples(nodes)),
    ...(drains ? field({ text: 'drains', paint: colors.yellow }, 'each node first') : []),
    ...actions.flatMap((action) => field({ text: 'runs', paint: colors.yellow }, action)),
    ...(bindings.length > 0 ? field({ text: 'restarts', paint: colors.yellow }, bound) : []),
    ...(note ? field('note', note) : []),
    ...diffLines(diff),
  ];
}

/** `told` says that other nodes of the stream change. Their diff is shown, so this one is left out. */
function waitingText({ stream, nodes, reason, actions, drains, diff }: Waiting, told: boolean): string[] {
  return [
    heading(stream, nodes, 'waits', 'wait'),
    ...field('nodes', listExamples(nodes)),
    ...field('gate', reason),
    ...(drains && !told ? field('drains', 'each node first') : []),
    ...(told ? [] : [...actions.flatMap((action) => field('will run', action)), ...diffLines(diff)]),
  ];
}

export function summaryOf({ groups, held, waiting, delays }: Comparison): string {
  const count = (lists: readonly { nodes: string[] }[]): number =>
    new Set(lists.flatMap(({ nodes }) => nodes)).size;
  const { changed, restarted, drained, rebooted } = costOf(groups);
  const parts = [
    groups.length > 0 ? `${countOf(changed)} would change` : 'No node would change',
    groups.length > 0 && `${restarted || 'none'} with an action or a restart`,
    drained > 0 && `${drained} drained`,
    rebooted > 0 && `${rebooted} rebooted`,
    waiting.length > 0 && `${count(waiting)} would wait`,
    held.length > 0 && `${count(held)} would be held`,
  ];
  const waits = delays.map(({ budget, opensAt, nodes }) =>
    opensAt
      ? `The next window of NodeDisruptionBudget/${budget} opens at ${opensAt}, for ${countOf(nodes.length)}.`
      : `NodeDisruptionBudget/${budget} is paused, which stops ${countOf(nodes.length)}.`,
  );
  return [`${parts.filter(Boolean).join(', ')}.`, ...waits].join(' ');
}

export function comparisonText(comparison: Comparison): string[] {
  const { groups, held, waiting, unmatched } = comparison;
  const hidden = groups.slice(MAX_GROUPS).flatMap(({ nodes }) => nodes);
  return paragraphs([
    ...groups.slice(0, MAX_GROUPS).map(groupText),
    hidden.length > 0 ? wrap(`${describeNodes(hidden)} change in further ways: -o json has them all.`) : [],
    ...waiting.map((one) =>
      waitingText(
        one,
        groups.some(({ stream }) => stream === one.stream),
      ),
    ),
    ...held.map((hold) => [
      heading(hold.stream, hold.nodes, 'is held', 'are held'),
      ...field('nodes', listExamples(hold.nodes)),
      ...field({ text: 'held', paint: colors.red }, describeFault(hold)),
    ]),
    unmatched.flatMap(({ reason, ...ref }) =>
      wrap(`${describeRef(ref)} ${reason}.`, `${colors.yellow('warning')}: `),
    ),
    wrap(summaryOf(comparison)),
  ]);
}
