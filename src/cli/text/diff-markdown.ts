/** `kcc diff -o markdown`: a comment for a pull request. Users' text appears only as code, so it can't be markup. */
import { listExamples } from '../../api/limits.ts';
import { describeRef } from '../../api/object.ts';
import { countOf } from '../../api/wording.ts';
import type { Comparison } from '../../views/diff/compare.ts';
import { describeFault } from '../../views/findings.ts';
import { summaryOf } from './diff.ts';
import { paragraphs } from './layout.ts';
import { oneLine, printable } from './terminal.ts';

/** GitHub takes a comment of up to 65,536 characters. This leaves room for the last line, and for a CI job's own. */
const MAX_LENGTH = 60_000;
const MAX_DIFF_LENGTH = 10_000;
const MAX_SPAN_LENGTH = 1000;
const MAX_WARNINGS = 20;
const DRAINS = '- **Drains:** each node first';

/** Longer than any run of backticks in the text. */
function fenceFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((max, run) => Math.max(max, run.length), 0);
  return '`'.repeat(Math.max(least, longest + 1));
}

function code(text: string): string {
  const line = oneLine(text.length > MAX_SPAN_LENGTH ? `${text.slice(0, MAX_SPAN_LENGTH)}…` : text);
  const [fence, gap] = [fenceFor(line, 1), line.includes('`') ? ' ' : ''];
  return fence + gap + line + gap + fence;
}

function diffBlock(diff: string): string[] {
  if (diff === '') return [];
  const whole = printable(diff);
  const shown = whole.slice(0, MAX_DIFF_LENGTH).replace(/\n[^\n]*$/, '');
  const cut =
    whole.length > MAX_DIFF_LENGTH ? ['', 'The diff is cut short: `kcc diff` prints all of it.'] : [];
  const fence = fenceFor(shown, 3);
  return ['', '<details><summary>Diff</summary>', '', `${fence}diff`, shown, fence, ...cut, '', '</details>'];
}

const item = (label: string, text: string): string => `- **${label}:** ${code(text)}`;

function section(
  { stream, nodes }: { stream: string; nodes: string[] },
  one: string,
  many: string,
): string[] {
  const title = `${code(stream)}: ${countOf(nodes.length)} ${nodes.length === 1 ? one : many}`;
  return [`#### ${title}`, '', item('Nodes', listExamples(nodes))];
}

/** What is wrong comes first, so that it is never what is left out. */
function sections({ groups, held, waiting, unmatched }: Comparison, given: readonly string[]): string[][] {
  const warnings = [...unmatched.map(({ reason, ...ref }) => `${describeRef(ref)} ${reason}`), ...given];
  const unshown = warnings.length - MAX_WARNINGS;
  return [
    ...held.map((hold) => [...section(hold, 'is held', 'are held'), item('Cause', describeFault(hold))]),
    [
      ...(warnings.length > 0 ? ['#### Warnings', ''] : []),
      ...warnings.slice(0, MAX_WARNINGS).map((warning) => `- ${code(warning)}`),
      ...(unshown > 0 ? [`- and ${unshown} more`] : []),
    ],
    ...groups.map(({ actions, drains, pods, bindings, note, diff, ...group }) => [
      ...section(group, 'changes', 'change'),
      ...(drains ? [DRAINS] : []),
      ...actions.map((action) => item('Runs', action)),
      ...(pods.length > 0 ? [item('Restarts', listExamples(pods))] : []),
      ...(pods.length === 0 && bindings.length > 0
        ? [item('Restarts the pods of', bindings.join(', '))]
        : []),
      ...(note ? [`- **Note:** ${note}`] : []),
      ...diffBlock(diff),
    ]),
    ...waiting.map(({ reason, actions, drains, diff, ...group }) => [
      ...section(group, 'waits', 'wait'),
      item('Gate', reason),
      ...(drains ? [DRAINS] : []),
      ...actions.map((action) => item('Will run', action)),
      ...diffBlock(diff),
    ]),
  ];
}

export function comparisonMarkdown(comparison: Comparison, warnings: readonly string[]): string[] {
  const all = sections(comparison, warnings).filter((lines) => lines.length > 0);
  let length = 0;
  const fitting = all.filter((lines) => (length += lines.join('\n').length + 2) <= MAX_LENGTH);
  const omitted = all.length - fitting.length;
  return paragraphs([
    ['### kcc diff', '', summaryOf(comparison)],
    ...fitting,
    omitted > 0
      ? [`There is no room here for ${countOf(omitted, 'more group')}: \`kcc diff -o json\` has them all.`]
      : [],
  ]);
}
