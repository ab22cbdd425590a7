/** The whole conversation between the controller (`spec`) and a node's agent (`status`). */
import * as z from 'zod';
import type { KubeObject } from '../object.ts';
import { commonStatus, count, flag, keyedBy, text, texts } from './fields.ts';

const source = z.object({
  kind: z.string().describe("The target's kind."),
  name: z.string().describe("The target's name."),
  namespace: text("The target's namespace, if it has one."),
  uid: z.string().describe("The target's UID."),
  revision: z.int().describe('The number of the revision.'),
  configHash: z.string().describe("The revision's config hash."),
  ephemeral: flag('Whether the target is time-limited.'),
});

const assignment = z.object({
  hash: text('The content hash.'),
  bundle: text("A ControllerRevision in the controller's namespace."),
  attempt: count('Raised to make the agent try a failed bundle again.'),
  source: source.optional().describe('Where the bundle comes from.'),
  release: text('The release that moved the node to this bundle.'),
});

const queryNote = z.object({
  of: z.string().describe('A hash of the queries that this is about.'),
  message: z.string().describe('What Prometheus answered, or why it gave no answer.'),
  failingSince: text('Since when a query has returned series.'),
  invalid: flag('Set if a query has to be corrected.'),
});

/** The controller's notes on a changed node. All times are by the controller's clock, and agents ignore all of it. */
const watch = z.object({
  first: flag(
    'True while other nodes wait for this one to stay Ready for 90s. False once that has proved needless.',
  ),
  loadedAt: text('When the controller saw the files loaded.'),
  notReadySince: text('Since when the Node has not been Ready.'),
  rebootingSince: text('Since when kcc has been rebooting the node. The times here then move on by as much.'),
  inOutage: flag('Set while most unchanged Nodes are not Ready either.'),
  recoveredAt: text('When the Node last turned Ready again.'),
  unmetSince: text('Since when the Node has failed a nodeCondition test.'),
  podSince: text('Since when its test pods have existed.'),
  queries: queryNote.optional().describe('Why its prometheus tests have yet to pass.'),
  failedBefore: texts('The tests that fail on the earlier files too: `pod`, or the type of a condition.'),
  result: z
    .enum(['Passed', 'Inconclusive'])
    .optional()
    .describe('Set once the node has stayed Ready and its tests have ended, which frees its slot.'),
});

const sentBack = z.object({
  from: assignment.describe('What the node was sent back from.'),
  reason: z.enum(['NodeNotReady', 'VerifyFailed']).describe('The cause, in one word.'),
  message: z.string().describe('The cause in full.'),
  at: z.string().describe("When, by the controller's clock."),
  podTest: count('The index of the pod test that failed, which is now made on the earlier files.'),
  podSince: text('Since when that test pod has existed.'),
  failed: flag('Set once the change is known to be to blame.'),
});

const clearance = z.object({
  since: z.string().describe("When the node's turn came, by the controller's clock. A drain starts then."),
  blockedBy: text('The pod that holds the drain up, and the cause.'),
  grantedAt: text('When the controller let the agent go on.'),
});

const restart = z.object({
  id: z.string().describe('A hash of the annotations that ask for it.'),
  how: z
    .enum(['Alone', 'WithChange', 'NotNeeded'])
    .describe('Whether this move is the restart, is a change that serves as one, or comes after it.'),
  ignoresWhen: flag('Whether the actions and the drain that have a `when` apply too.'),
});

const wrappedKey = z.object({
  version: z.string().describe('The version of a secret.'),
  publicKey: z.string().describe("The node's public key when this was written."),
  wrapped: z.string().describe("The version's key, encrypted with HPKE to that public key."),
});

/** An entry with neither `bundle` nor `remove` asks nothing of the agent. */
const streamEntry = z.object({
  name: z.string().describe('The stream.'),
  ...assignment.shape,
  keys: z.array(wrappedKey).optional().describe('The keys to the secrets of `bundle` and of `previous`.'),
  remove: flag('Tells the agent to stop delivering this stream. The entry goes once it has.'),
  keep: flag('With `remove`: the files stay, whatever deletionPolicy their bundle has.'),
  retryToken: text(
    "With `remove`: the ConfigStream's retry annotation at the time. Another one retries a failed removal.",
  ),
  undo: flag(
    'Set on a rollback. If it goes to no bundle, or to one in Observe mode, what the node had before is put back.',
  ),
  joining: flag(
    'Set when the node seems new to the cluster, and so skips the budget. An agent that has other files of this ' +
      'stream from the cluster reports Diverged instead of acting.',
  ),
  slot: z
    .object({
      since: z.string().describe("When the node was given this, by the controller's clock."),
      ephemeral: flag('Whether the move is onto or off an ephemeral target.'),
      late: flag('Whether the release was stable already.'),
      back: flag('Whether the move is a way back, which no window, freeze or wave holds up.'),
    })
    .optional()
    .describe(
      'Set when the move counts against a budget. The agent must then acknowledge it before it acts.',
    ),
  previous: assignment.optional().describe('What the node would go back to. Empty if it had nothing.'),
  watch: watch.optional().describe('Set when the Node was Ready as it got the bundle, under a budget.'),
  sentBack: sentBack.optional().describe('Set when the controller has sent the node back to what it had.'),
  clearance: clearance.optional().describe('The answer to an agent that asks for a drain or a reboot.'),
  restart: restart
    .optional()
    .describe('Unless it is NotNeeded, the agent runs the actions even if no file changes.'),
  missed: z
    .object({
      at: z.string().describe("When, by the controller's clock."),
      generation: z.int().describe('A report on a later generation shows that the agent is back.'),
      frozen: flag(
        'Set if a rollback was taken back because it would drain or reboot the node during a freeze.',
      ),
      drainFor: text('Stands for the move and the drain settings that timed out. Any other need not wait.'),
      drainBlockedBy: text('If the move was taken back because its drain timed out: the pod, and the cause.'),
    })
    .optional()
    .describe('Set when a move was taken back before the agent had begun it.'),
});

/** A report counts only for the entry whose `bundle` (absent, for a removal) and `attempt` it echoes. */
const streamReport = z.object({
  name: z.string().describe('The stream.'),
  bundle: text('The bundle that this report is about. Absent for a removal.'),
  attempt: count('The attempt that this report is about.'),
  phase: z.enum(['Applying', 'Ready', 'Failed']).describe('How far the agent is.'),
  writtenHash: text('The content hash on disk.'),
  loadedHash: text('The content hash for which the actions ran and health passed.'),
  reason: text('The cause of a failure, or of anything else worth knowing, in one word.'),
  message: text('The cause in full.'),
  retrying: flag('The failure lies with the disk or the network, so the agent keeps trying.'),
  revertFailed: flag('With the phase Failed: an action to load the previous files failed too.'),
  disruption: z
    .array(z.enum(['Drain', 'Reboot']))
    .optional()
    .describe(
      'With the reason AwaitingClearance: what the change needs. The agent waits for `clearance.grantedAt`.',
    ),
  paths: texts('The first few paths that have drifted, or that would change in Observe mode.'),
});

const pastChange = z.object({
  at: z.string().describe("When it ended, by the node's clock."),
  stream: z.string().describe('The stream.'),
  target: text('The target that the files came from, as Kind/name.'),
  revision: count('The number of its revision at the time.'),
  release: text('The id of the release.'),
  from: text('The content hash before. Absent if there were no files.'),
  to: text('The content hash that the change was to. Absent for a removal.'),
  ran: texts('The check, the actions and the probe that ran, in order.'),
  outcome: z.string().describe('Loaded, Observed, Restarted, RolledBack, Removed, Kept or Failed.'),
  reason: text('The cause of a failure or a rollback, in one word.'),
  message: text('The cause, cut short.'),
});

export const nodeConfigStateSpec = z.object({
  streams: z
    .array(streamEntry)
    .optional()
    .meta({ description: 'What the node should have.', ...keyedBy('name') }),
});

export const nodeConfigStateStatus = z.object({
  ...commonStatus,
  agent: z
    .object({
      version: text("The agent's version."),
      features: texts('What it can do that a bundle may need.'),
    })
    .optional()
    .describe('Present once an agent has reported.'),
  publicKey: z
    .string()
    .max(64)
    .optional()
    .describe("The agent's X25519 key, to which secrets are encrypted."),
  streams: z
    .array(streamReport)
    .optional()
    .meta({ description: 'What the node has.', ...keyedBy('name') }),
  history: z
    .array(pastChange)
    .optional()
    .describe("The node's last changes, the oldest first. Only people read it."),
});

export type Source = z.infer<typeof source>;
export type Assignment = z.infer<typeof assignment>;
export type QueryNote = z.infer<typeof queryNote>;
export type Watch = z.infer<typeof watch>;
export type SentBack = z.infer<typeof sentBack>;
export type Clearance = z.infer<typeof clearance>;
export type Restart = z.infer<typeof restart>;
export type WrappedKey = z.infer<typeof wrappedKey>;
export type StreamEntry = z.infer<typeof streamEntry>;
export type StreamReport = z.infer<typeof streamReport>;
export type PastChange = z.infer<typeof pastChange>;
export type NodeConfigStateStatus = z.infer<typeof nodeConfigStateStatus>;

export interface NodeConfigState extends KubeObject {
  spec?: z.infer<typeof nodeConfigStateSpec>;
  status?: NodeConfigStateStatus;
}

export function entryOf(state: NodeConfigState | undefined, stream: string): StreamEntry | undefined {
  return state?.spec?.streams?.find(({ name }) => name === stream);
}

export function reportOf(state: NodeConfigState | undefined, stream: string): StreamReport | undefined {
  return state?.status?.streams?.find(({ name }) => name === stream);
}

/** Whether the entry only has the actions run again. Its `previous` is still that of the last change. */
export function isRestart(entry: StreamEntry | undefined): boolean {
  return entry?.restart?.how === 'Alone';
}

/** Whether the node's agent is rebooting it, for any stream. */
export function isRebooting(state: NodeConfigState | undefined): boolean {
  return state?.status?.streams?.some(({ reason }) => reason === 'Rebooting') ?? false;
}
