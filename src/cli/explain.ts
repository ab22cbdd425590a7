import type { Command } from 'commander';
import { parseLabels, type LabelEdits } from '../fleet/model/what-if.ts';
import { explainNode } from '../views/explain.ts';
import { addInputFlags, LABEL_HELP, nodeArgument, repeated, type InputFlags } from './input/flags.ts';
import { withFleet } from './input/open.ts';
import { inspectLine } from './inspect-line.ts';
import { explanationText } from './text/explain.ts';
import { paragraphs, wrap } from './text/layout.ts';
import { addOutputFlag, printResult, type OutputFlags } from './text/output.ts';
import { oneLine } from './text/terminal.ts';

interface Flags extends InputFlags, OutputFlags {
  stream?: string;
  label?: string[];
}

export function define(command: Command): void {
  command
    .description('Say why a node has the config that it has.')
    .argument('<node>', 'the node', nodeArgument)
    .option('--stream <name>', 'only this stream')
    .option('--label <key=value>', LABEL_HELP, repeated);
  addInputFlags(addOutputFlag(command))
    .addHelpText('after', '\nExample:\n  kcc explain general-1 --stream containerd --label pool=gpu')
    .action(explain);
}

function heading(node: string, edits: LabelEdits): string[] {
  const labels = [...edits].map(([key, value]) =>
    value === undefined ? `no label ${key}` : `${key}=${value}`,
  );
  return labels.length > 0 ? wrap(`If ${node} had ${labels.join(', ')}:`) : [];
}

function explain(node: string, flags: Flags): Promise<void> {
  const edits = parseLabels(flags.label);
  return withFleet(flags, async (fleet, reader) => {
    const explanation = explainNode(fleet, node, edits, flags.stream);
    const { streams } = explanation;
    const isReal = reader && streams.some(({ report }) => report);
    const inspect = isReal ? await inspectLine(reader, node, flags) : null;
    const advice = inspect
      ? ["To see the node's files, and its commands' output:", `  ${oneLine(inspect)}`]
      : [];
    await printResult(flags, { ...explanation, inspect }, () =>
      streams.length > 0
        ? paragraphs([heading(node, edits), ...streams.map(explanationText), advice])
        : ['There is no target and no stream.'],
    );
  });
}
