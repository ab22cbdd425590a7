/** A stream's nodes by state over time, as stacked areas. */
import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { Counts } from '../../../views/status.ts';
import type { Sample } from '../../timeline.ts';
import { FrameContext } from '../frame-context.ts';
import { clockTime, number } from '../words.ts';
import { Panel } from './panel.tsx';
import { describeCounts, Mark, PHASES } from './states.tsx';

/** A longer time with no change sets two rollouts apart. */
const LULL_MS = 10 * 60_000;
const MIN_SPAN_MS = 10_000;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

/** From a little before the last run of changes, to a little after it. */
function lastChanges(samples: readonly Sample[], now: number): [number, number] {
  const times = samples.map(({ at }) => at);
  const [first = now, last = now] = [times[0], times.at(-1)];
  const start = times.findLast((at, i) => i > 0 && at - (times[i - 1] ?? 0) > LULL_MS) ?? times[1] ?? first;
  const margin = Math.max(MIN_SPAN_MS / 4, (last - start) / 10);
  const goesOn = (samples.at(-1)?.counts?.moving ?? 0) > 0 || times.length === 1;
  return [Math.max(first, start - margin), goesOn ? now : Math.min(now, last + margin)];
}

export function Chart({ samples, counts }: { samples: readonly Sample[]; counts: Counts }): VNode {
  const { now } = useContext(FrameContext);
  const [isWhole, setWhole] = useState(false);
  const [pointedAt, setPointedAt] = useState<number>();
  const [from, until] = isWhole ? [samples[0]?.at ?? now, now] : lastChanges(samples, now);
  const span = Math.max(1, until - from);
  const top = Math.max(1, ...samples.map((sample) => sample.counts?.nodes ?? 0));
  const x = (time: number): number => (1000 * Math.max(0, Math.min(span, time - from))) / span;
  const areas = PHASES.map((phase, layer) => {
    const boxes = samples.flatMap(({ at, counts }, i) => {
      if (!counts?.[phase]) return [];
      const below = PHASES.slice(0, layer).reduce((sum, lower) => sum + counts[lower], 0);
      // One failed node among thousands must still be seen.
      const height = Math.max(counts[phase], phase === 'failed' || phase === 'moving' ? top / 100 : 0);
      return `M${x(at)} ${Math.max(height, top - below)}H${x(samples[i + 1]?.at ?? Infinity)}v${-height}H${x(at)}z`;
    });
    // Each is a picture of its own, so that its stripes aren't stretched with it.
    return (
      <svg
        key={phase}
        class={`area ${phase}`}
        viewBox={`0 0 1000 ${top}`}
        preserveAspectRatio="none"
        aria-hidden="true"
      >
        <path d={boxes.join('')} />
      </svg>
    );
  });
  const shown = pointedAt === undefined ? counts : samples.findLast(({ at }) => at <= pointedAt)?.counts;
  const point = ({ currentTarget, clientX }: MouseEvent & { currentTarget: Element }): void => {
    const { left, width } = currentTarget.getBoundingClientRect();
    setPointedAt(from + (span * (clientX - left)) / width);
  };
  const note =
    pointedAt === undefined
      ? `watched since ${clockTime(samples[0]?.at ?? now)}`
      : `at ${clockTime(pointedAt)}`;
  const tools = (
    <span class="switch">
      <button aria-pressed={!isWhole} onClick={() => setWhole(false)}>
        Last changes
      </button>
      <button aria-pressed={isWhole} onClick={() => setWhole(true)}>
        All
      </button>
    </span>
  );
  return (
    <Panel title="Nodes by state" note={note} tools={tools}>
      <dl class="figures">
        {PHASES.map((phase) => (
          <div key={phase} class={shown?.[phase] ? undefined : 'muted'}>
            <dt>
              <Mark phase={phase} /> {phase}
            </dt>
            <dd>
              {shown ? number(shown[phase]) : '–'}
              <span class={`area ${phase}`} />
            </dd>
          </div>
        ))}
      </dl>
      <div class="chart">
        <div
          class="plot"
          role="img"
          aria-label={`Nodes by state from ${clockTime(from)} to ${clockTime(until)}. Now: ${describeCounts(counts)}.`}
          onMouseMove={point}
          onMouseLeave={() => setPointedAt(undefined)}
        >
          {areas.toReversed()}
          {pointedAt !== undefined && <span class="cursor" style={{ left: `${x(pointedAt) / 10}%` }} />}
        </div>
        <div class="ticks" aria-hidden="true">
          {TICKS.map((share) => (
            <span>{clockTime(from + share * span)}</span>
          ))}
        </div>
      </div>
    </Panel>
  );
}
