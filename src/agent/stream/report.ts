/** What a stream reports: a pure function of what it was asked for and what it has. */
import type { StreamEntry, StreamReport } from '../../api/kinds/node-config-state.ts';
import { clip, MAX_EXAMPLE_NODES } from '../../api/limits.ts';
import { describeFailure, type Failure } from '../failure.ts';
import { isSameRequest, requestOf, type Request, type StreamState } from './state.ts';

/** Something worth knowing that is no failure. */
export interface Remark {
  reason:
    'Held' | 'Diverged' | 'Drifted' | 'DriftFight' | 'Observing' | 'NotAllowed' | 'RevertFailed' | 'NoRescue';
  message: string;
  paths?: readonly string[];
}

export interface Situation {
  name: string;
  request?: Request;
  state: StreamState;
  /** A fault that is being retried. */
  fault?: Failure;
  /** The hold file, while it exists. */
  heldBy?: string;
  drift?: Remark;
  /** The request was answered long ago, and the node has moved on since. */
  diverged?: boolean;
  /** The agent has nothing of this stream. */
  blank: boolean;
  /** The source has shown a final report on the request. */
  answered: boolean;
}

export function requestIn(entry: StreamEntry | undefined): Request | undefined {
  if (entry?.remove) return { attempt: entry.attempt };
  return entry?.bundle ? { bundle: entry.bundle, attempt: entry.attempt } : undefined;
}

/** Whether the request has been neither taken up, nor met, nor failed. */
export function isOpen({
  request,
  state,
  blank,
  answered,
}: Pick<Situation, 'request' | 'state' | 'blank' | 'answered'>): boolean {
  if (!request || isSameRequest(request, state.failed)) return false;
  if (state.move) return !isSameRequest(request, requestOf(state.move));
  if (request.bundle === undefined) return !blank;
  // After a revert whose actions failed, the loaded bundle's files are there, and its actions are still owed.
  return request.bundle !== state.loaded?.bundle.name || (state.revertFailure !== undefined && !answered);
}

/** Whether a report has the last word on a request. A refusal doesn't, as it is judged again. */
export function isFinal(report: StreamReport | undefined, request: Request | undefined): boolean {
  if (!report?.bundle || !isSameRequest(report, request) || report.retrying) return false;
  if (report.phase === 'Failed')
    return !['NotAllowed', 'PathConflict', 'InvalidBundle'].includes(report.reason ?? '');
  return report.phase === 'Ready' || report.reason === 'Diverged';
}

export function reportOf(situation: Situation): StreamReport | undefined {
  const { name, request, state } = situation;
  const { loaded, move } = state;
  const local = move ?? loaded;
  const subject = request ?? (local && requestOf(local));
  if (!subject) return undefined;
  const loadedHash = loaded?.bundle.hash;
  const swapped = move && move.step !== 'write' && move.step !== 'revert';
  // A revert that is stuck has left some of each.
  const mixed = move?.step === 'revert' && situation.fault;
  return {
    name,
    ...subject,
    writtenHash: swapped ? move.bundle?.hash : mixed ? undefined : loadedHash,
    loadedHash,
    ...progressOf(situation),
  };
}

type Progress = Pick<StreamReport, 'phase' | 'reason' | 'message' | 'retrying' | 'paths'>;

function progressOf(situation: Situation): Progress {
  const { request, state, fault, heldBy, drift } = situation;
  const held: Remark | undefined =
    heldBy === undefined ? undefined : { reason: 'Held', message: `left alone until ${heldBy} is deleted` };
  if (situation.diverged) {
    const message = 'the node has changed since it answered this entry, and waits to be given another';
    return remarking('Applying', { reason: 'Diverged', message });
  }
  if (fault && !held) return failing(fault);
  const unguarded = (state.move ?? state.loaded)?.unguarded;
  const exposed: Remark | undefined = unguarded ? { reason: 'NoRescue', message: unguarded } : undefined;
  if (state.move || isOpen(situation)) return remarking('Applying', held ?? (state.move && exposed));
  if (state.failed && isSameRequest(request, state.failed)) return failing(state.failed.failure);
  const unsure: Remark | undefined =
    state.revertFailure === undefined ? undefined : { reason: 'RevertFailed', message: state.revertFailure };
  return remarking('Ready', held ?? unsure ?? drift ?? exposed);
}

function failing(failure: Failure): Progress {
  return {
    phase: 'Failed',
    reason: failure.reason,
    message: clip(describeFailure(failure)),
    retrying: failure.retrying,
  };
}

function remarking(phase: Progress['phase'], remark: Remark | undefined): Progress {
  if (!remark) return { phase };
  const paths = remark.paths?.length ? remark.paths.slice(0, MAX_EXAMPLE_NODES) : undefined;
  return { phase, reason: remark.reason, message: clip(remark.message), paths };
}
