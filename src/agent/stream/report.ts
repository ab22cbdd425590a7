/** What a stream reports: it follows from what it was asked for and what it has. */
import type { StreamReport } from '../../api/kinds/node-config-state.ts';
import { abridge, clip, MAX_EXAMPLE_NODES } from '../../api/limits.ts';
import { rebootMessage } from '../apply/reboot.ts';
import { describeFailure, type Failure } from '../failure.ts';
import type { LocalStream } from './local-stream.ts';
import type { RequestTracker } from './request.ts';
import { isSameRequest, requestOf } from './state.ts';

/** Something worth knowing that is no failure. */
export interface Notice {
  reason:
    | 'Held'
    | 'Diverged'
    | 'Drifted'
    | 'DriftFight'
    | 'Observing'
    | 'NotAllowed'
    | 'RevertFailed'
    | 'NoRescue'
    | 'Rebooting';
  message: string;
  paths?: readonly string[];
}

export interface ReportInput {
  stream: LocalStream;
  tracker: RequestTracker;
  /** A failure that is being retried. */
  retried?: Failure;
  held: boolean;
  drift?: Notice;
}

export function streamReport(input: ReportInput): StreamReport | undefined {
  const { name, state } = input.stream;
  const { request, adopting, answer } = input.tracker;
  if (adopting) return answer;
  const { loaded, tx } = state;
  const local = tx ?? loaded;
  const subject = request ?? (local && requestOf(local));
  if (!subject) return undefined;
  const loadedHash = loaded?.bundle.hash;
  const swapped = tx && tx.step !== 'write' && tx.step !== 'revert';
  // A revert that is stuck has left some old files and some new.
  const mixed = tx?.step === 'revert' && input.retried;
  const writtenHash = swapped ? tx.bundle?.hash : mixed ? undefined : loadedHash;
  return { name, ...subject, writtenHash, loadedHash, ...progressOf(input) };
}

type Progress = Pick<
  StreamReport,
  'phase' | 'reason' | 'message' | 'retrying' | 'revertFailed' | 'paths' | 'disruption'
>;

function progressOf({ stream, tracker, retried, held, drift }: ReportInput): Progress {
  const { tx, loaded, failed, revertFailure } = stream.state;
  if (tracker.diverged) {
    const message = 'the node has changed since it answered this entry, and waits to be given another';
    return withNotice('Applying', { reason: 'Diverged', message });
  }
  const isHeld = held && (tracker.open || !stream.isBlank);
  const hold = noticeOf('Held', isHeld && `left alone until ${stream.holdPath} is deleted`);
  if (retried && !hold) return failing(retried);
  if (tx?.rebootingFrom !== undefined && !hold)
    return withNotice('Applying', { reason: 'Rebooting', message: rebootMessage(tx) });
  const { awaits: disruption } = tracker;
  if (disruption && tracker.open && !tracker.cleared && !hold) {
    const needs = disruption.map((each) => `a ${each.toLowerCase()}`).join(' and ');
    const message = `the change needs ${needs}, and waits for the controller`;
    return { phase: 'Applying', reason: 'AwaitingClearance', message, disruption };
  }
  const exposed = noticeOf('NoRescue', (tx ?? loaded)?.unguarded);
  if (tx || tracker.open) return withNotice('Applying', hold ?? (tx && exposed));
  if (failed && isSameRequest(tracker.request, failed))
    return { ...failing(failed.failure), revertFailed: revertFailure ? true : undefined };
  return withNotice('Ready', hold ?? noticeOf('RevertFailed', revertFailure) ?? (loaded && drift) ?? exposed);
}

function noticeOf(reason: Notice['reason'], message?: string | false): Notice | undefined {
  return message ? { reason, message } : undefined;
}

function failing(failure: Failure): Progress {
  const { reason, retrying } = failure;
  return { phase: 'Failed', reason, message: abridge(describeFailure(failure)), retrying };
}

function withNotice(phase: Progress['phase'], notice: Notice | undefined): Progress {
  if (!notice) return { phase };
  const paths = notice.paths?.length ? notice.paths.slice(0, MAX_EXAMPLE_NODES) : undefined;
  return { phase, reason: notice.reason, message: clip(notice.message), paths };
}
