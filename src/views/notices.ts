/** What is worth knowing of nodes that have loaded their files, and so count as ready. */
import { abridge } from '../api/limits.ts';
import { groupBy } from '../api/maps.ts';
import { describeRef } from '../api/object.ts';
import { countOf } from '../api/wording.ts';
import { wonBy } from '../desired/desired.ts';
import type { TargetPlan } from '../desired/types.ts';
import { sample } from '../plan/status/readiness.ts';
import type { NodePlan, StreamPlan } from '../plan/types.ts';

export interface Notice {
  /** `NodeNotReady`, `Paused`, or the reason in the agents' reports, such as `Drifted`. */
  reason: string;
  /** How many nodes it is about. */
  nodes: number;
  message: string;
}

export interface Noticed {
  /** The most pressing first. */
  notices: Notice[];
  /** In Observe mode: how the nodes that have reported would fare if it were enforced. */
  observed?: { right: number; wouldChange: number; wouldFail: number };
}

const MAX_CAUSE_LENGTH = 400;
const ORDER = ['RevertFailed', 'DriftFight', 'Drifted', 'NodeNotReady'];

function reportNotice(reason: string, nodes: readonly NodePlan[]): Notice {
  const { first, text } = sample(nodes);
  const where = nodes.length > 1 ? `on ${first?.state.name}, ` : '';
  const cause = abridge(first?.state.report?.message ?? '', MAX_CAUSE_LENGTH);
  return { reason, nodes: nodes.length, message: `${reason} on ${text}: ${where}${cause}` };
}

function observation(nodes: readonly NodePlan[]): Noticed {
  if (nodes.length === 0) return { notices: [] };
  const verdicts = groupBy(nodes, ({ state: { report } }) =>
    !report?.paths?.length ? 'right' : report.message?.startsWith('would fail') ? 'fail' : 'change',
  );
  const [right = [], change = [], fail = []] = (['right', 'change', 'fail'] as const).map((one) =>
    verdicts.get(one),
  );
  const parts = [
    `${countOf(right.length)} right already`,
    `${change.length > 0 ? sample(change).text : 'none'} would change`,
    ...(fail.length > 0 ? [`${sample(fail).text} would fail`] : []),
  ];
  return {
    notices: [{ reason: 'Observing', nodes: nodes.length, message: `in Observe mode: ${parts.join(', ')}` }],
    observed: { right: right.length, wouldChange: change.length, wouldFail: fail.length },
  };
}

function whyPaused({ name, budget }: StreamPlan, target: TargetPlan | undefined): string | undefined {
  const subject = target
    ? target.serving?.spec.paused && describeRef(target.ref)
    : budget?.paused && `configstream/${name}`;
  return subject ? `paused until \`kcc rollout resume ${subject}\`` : undefined;
}

/** Of a target's nodes, or else of the whole stream. */
export function noticesOf(stream: StreamPlan, target?: TargetPlan): Noticed {
  if (!stream.input.snapshot.history) return { notices: [] };
  const nodes = (target ? wonBy(stream, target) : [...stream.nodes.values()]).filter(
    ({ phase }) => phase !== 'none',
  );
  const byReason = groupBy(nodes, ({ state: { report } }) =>
    report?.phase === 'Ready' ? report.reason : undefined,
  );
  const found = [...byReason].flatMap(([reason, some]) =>
    reason === undefined || reason === 'Observing' ? [] : reportNotice(reason, some),
  );
  const down = nodes.filter(({ state }) => !state.ready);
  if (down.length > 0)
    found.push({ reason: 'NodeNotReady', nodes: down.length, message: `${sample(down).text} not Ready` });
  const rank = ({ reason }: Notice): number =>
    ORDER.includes(reason) ? ORDER.indexOf(reason) : ORDER.length;
  found.sort((a, b) => rank(a) - rank(b) || a.reason.localeCompare(b.reason));
  const paused = whyPaused(stream, target);
  if (paused) found.push({ reason: 'Paused', nodes: nodes.length, message: paused });
  const { notices, observed } = observation(byReason.get('Observing') ?? []);
  return { notices: [...found, ...notices], observed };
}

/** The notice to show in the place of `Loaded`, which would hide it. */
export function leadingNotice({ reason, notices }: Noticed & { reason: string }): Notice | undefined {
  return reason === 'Loaded' ? notices[0] : undefined;
}
