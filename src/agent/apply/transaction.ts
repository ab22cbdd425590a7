/** Takes a recorded move as far as it can go in one turn. */
import { ok } from '../../api/result.ts';
import type { Failure, Outcome } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import type { Move } from '../stream/state.ts';
import type { Signals } from './act.ts';
import { advance } from './advance.ts';
import { revert } from './revert.ts';
import { acceptRescue } from './recover.ts';

export interface Carrying extends Signals {
  /** The folder in which the move's files are staged, if they are. */
  stage?: string;
  onStep(): void;
}

/** Whether the move, or its revert, may run a `systemd` action. */
function needsTurn({ state }: LocalStream, { owed, disturbed, handling }: Move): boolean {
  if (owed.length === 0 && !disturbed) return false;
  const lists = [owed, handling.onChange, state.loaded?.bundle.handling.onChange];
  return lists.some((actions) => actions?.some(({ systemd }) => systemd));
}

async function takeSteps(stream: LocalStream, carrying: Carrying): Promise<Outcome<Failure | undefined>> {
  for (let { move } = stream.state; move && !stream.isHeld() && !carrying.stopping.aborted;) {
    carrying.onStep();
    if (stream.rescue.fired && move.failure?.reason !== 'Rescued') await acceptRescue(stream, move);
    else if (move.step === 'revert') return revert(stream, move, carrying);
    else await advance(stream, move, carrying, carrying.stage);
    move = stream.state.move;
    // A probe was cut short, to make way for a newer bundle.
    if (move?.step === 'probe') break;
  }
  return ok(undefined);
}

/**
 * Gives the move's failure if it was reverted, and fails if it is stuck. The stream's state tells how far it got.
 *
 * Two units that restart at once can take each other down, and then neither probe tells which was at fault. The turn
 * covers the write and the revert too, or one stream's restart would load files that another has yet to prove.
 */
export function carry(
  stream: LocalStream,
  move: Move,
  carrying: Carrying,
): Promise<Outcome<Failure | undefined>> {
  const job = (): ReturnType<typeof takeSteps> => takeSteps(stream, carrying);
  return needsTurn(stream, move) ? stream.context.systemdTurns.run(job, move.written) : job();
}
