/** How states look. Each has a shape and a word as well as a colour. */
import type { VNode } from 'preact';
import type { Readiness } from '../../../api/conditions.ts';
import type { Phase } from '../../../plan/types.ts';
import type { Noticed } from '../../../views/notices.ts';
import type { Counts } from '../../../views/status.ts';
import { number } from '../words.ts';

/** In the order in which bars and charts stack them. */
export const PHASES = ['ready', 'moving', 'failed', 'held', 'down', 'waiting'] as const;
export const PHASE_OF_STATE = { ready: 'ready', reconciling: 'moving', stalled: 'failed' } as const;

export const phaseName = (phase: Phase): string => (phase === 'none' ? 'no target' : phase);

export function Mark({ phase }: { phase: Phase }): VNode {
  return <span class={`mark ${phase}`} aria-hidden="true" />;
}

export function State({ state, reason, notices }: Readiness & Noticed): VNode {
  const isNotice = state === 'ready' && notices[0]?.reason === reason;
  return (
    <span class={`state ${isNotice ? 'noticed' : state}`}>
      <Mark phase={isNotice ? 'down' : PHASE_OF_STATE[state]} />
      {reason}
    </span>
  );
}

export function describeCounts(counts: Counts): string {
  const parts = PHASES.filter((phase) => counts[phase] > 0).map(
    (phase) => `${number(counts[phase])} ${phase}`,
  );
  return parts.join(', ') || 'no nodes';
}

export function Bar({ counts }: { counts: Counts }): VNode {
  return (
    <span class="progress">
      <span class="bar" role="img" aria-label={describeCounts(counts)} title={describeCounts(counts)}>
        {PHASES.filter((phase) => counts[phase] > 0).map((phase) => (
          <span key={phase} class={phase} style={{ flexGrow: counts[phase] }} />
        ))}
      </span>
      <span class="muted">
        {number(counts.ready)} / {number(counts.nodes)}
      </span>
    </span>
  );
}
