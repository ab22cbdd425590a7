/** A release's halt, and when it ends. */

export interface ReleaseIdentity {
  id: string;
  /** Stands for all of the release but its input values. */
  base: string;
}

export interface Halt {
  at: string;
  /** Whether input values were all that the release changed. */
  inputsOnly: boolean;
  /** Whether a node failed as it got the revision, and not only a policy or an input on top of it. */
  blamesRevision?: boolean;
  failedNodes: number;
  /** The first few of them. */
  examples: { node: string; bundle?: string; message: string }[];
}

/** An input that keeps changing must not keep offering a bad revision to further nodes. */
export function outlasts(halt: Halt, halted: ReleaseIdentity, next: ReleaseIdentity): boolean {
  return halted.base === next.base && (!halt.inputsOnly || halted.id === next.id);
}
