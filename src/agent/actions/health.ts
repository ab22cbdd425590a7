/** The probes that follow a change: which they are, and how long they must pass. */
import { durationOr, formatDuration } from '../../api/duration.ts';
import type { Handling } from '../../api/kinds/handling.ts';
import { pause } from '../../kube/backoff.ts';
import type { Probe } from './kinds.ts';
import { runWithin, type Verdict } from './step.ts';

const PERIOD_MS = 1000;
/** The last probe starts at the deadline, and must be able to finish on a busy node. */
const MIN_PATIENCE_MS = 3000;

type RunProbe = (probe: Probe, signal: AbortSignal) => Promise<Verdict>;

export interface HealthPlan {
  probes: Probe[];
  timeoutMs: number;
  stableForMs: number;
}

/**
 * Without a `health` of its own, a stream's `systemd` actions must leave their units up for a while. With one, the
 * units that ran before must still run.
 */
export function healthPlan(
  { health, onChange = [] }: Handling,
  acted: boolean,
  ranBefore: (unit: string) => boolean = () => false,
): HealthPlan | undefined {
  const timeoutMs = durationOr(health?.timeout, 60_000);
  const probes = onChange.flatMap(({ systemd }): Probe[] => {
    if (!systemd || !acted) return [];
    const { unit, action } = systemd;
    return [{ systemd: { unit, mayRest: action === 'try-restart', mustRun: ranBefore(unit) } }];
  });
  if (health) {
    const running = probes.filter(({ systemd }) => systemd?.mustRun);
    return { probes: [health, ...running], timeoutMs, stableForMs: durationOr(health.stableFor, 0) };
  }
  return probes.length > 0 ? { probes, timeoutMs, stableForMs: 10_000 } : undefined;
}

/**
 * Probes at once and then every second, until the probes have passed for `stableForMs` with no restart between.
 * A run of passes that starts within the timeout may finish after it. The wall clock plays no part.
 */
export async function awaitHealth(plan: HealthPlan, probe: RunProbe, signal: AbortSignal): Promise<Verdict> {
  const { probes, timeoutMs, stableForMs } = plan;
  const deadline = performance.now() + timeoutMs;
  let run: { since: number; instance?: string } | undefined;
  for (;;) {
    const started = performance.now();
    const patience = Math.max(run ? timeoutMs : deadline - started, MIN_PATIENCE_MS);
    let verdict = await runWithin(patience, signal, (limited) => probeAll(probes, probe, limited));
    const now = performance.now();
    if (verdict.ok && run && run.instance !== verdict.instance)
      verdict = { ok: false, message: 'it keeps restarting' };
    if (verdict.ok) {
      run ??= { since: now, instance: verdict.instance };
      if (now - run.since >= stableForMs) return verdict;
    } else {
      run = undefined;
      const message = `not healthy within ${formatDuration(timeoutMs)}: ${verdict.message}`;
      if (now >= deadline) return { ...verdict, message };
    }
    const next = Math.min(started + PERIOD_MS, run ? run.since + stableForMs : deadline);
    await pause(Math.max(1, Math.ceil(next - now)), signal);
    if (signal.aborted) return { ok: false, message: 'interrupted' };
  }
}

async function probeAll(probes: readonly Probe[], probe: RunProbe, signal: AbortSignal): Promise<Verdict> {
  const instances = [];
  for (const each of probes) {
    const verdict = await probe(each, signal);
    if (!verdict.ok) return verdict;
    instances.push(verdict.instance);
  }
  return { ok: true, instance: instances.join() };
}
