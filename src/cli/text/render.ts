/** Who won what: the table of `kcc render --out`. */
import { compareUtf8 } from '../../api/go-json.ts';
import { describeRef } from '../../api/object.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import { type Cell, colors, oneLine, paragraphs, table } from './layout.ts';
import { atRest } from '../../views/delivery.ts';

export function nodesByName({ nodes }: StreamPlan, only?: string): NodePlan[] {
  const plans = [...nodes.values()].filter(({ state }) => (only ?? state.name) === state.name);
  return plans.sort((a, b) => compareUtf8(a.state.name, b.state.name));
}

function rowOf(plan: NodePlan, stream: StreamPlan): Cell[] {
  const { hash, source = plan.winner?.ref, rendered } = atRest(plan, stream);
  const outcome: Cell =
    plan.goal.kind === 'held' ? { text: 'held', paint: colors.yellow } : (hash ?? 'no files');
  const policies = rendered?.policies.length ? `+ ${rendered.policies.join(', ')}` : '';
  return [`  ${plan.state.name}`, source ? describeRef(source) : '-', outcome, policies];
}

export function winnersText(streams: readonly StreamPlan[], only?: string): string[] {
  return paragraphs(
    streams.map((stream) => [
      colors.bold(oneLine(stream.name)),
      ...table(nodesByName(stream, only).map((plan) => rowOf(plan, stream))),
    ]),
  );
}
