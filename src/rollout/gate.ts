/** Why a node isn't given its winner's current release just now. */
export interface Gate {
  reason:
    /** Set by the target. */
    | 'Canary'
    | 'Halted'
    /** Set by the target or by the stream. */
    | 'Paused'
    /** Set by the budget. */
    | 'Budget'
    | 'SlowStart'
    | 'Stalled'
    | 'Delayed'
    | 'Down'
    | 'NotSelected'
    /** Set by the install. */
    | 'AgentTooOld'
    | 'VerifyNotAllowed';
  message: string;
}
