/** The part of a move in which nothing live changes: fetch, judge, acknowledge, stage, check, record the intent. */
import type { Bundle } from '../../api/bundle.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import { messageOf, ok } from '../../api/result.ts';
import { withTimeout } from '../actions/step.ts';
import { bundleProblem, UnsupportedBundleError } from '../source/bundle-problem.ts';
import type { Placements } from '../files/host-files.ts';
import { failed, type Outcome } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { refuseHandling } from '../actions/permissions.ts';
import { locate, reserve } from '../files/locate.ts';
import { isObserving, layoutOf, type Layout, type Move, type Request } from '../stream/state.ts';
import { awaitOwnSignal } from './act.ts';
import { courseOf, type Course } from './plan.ts';
import { occasionOf } from './occasion.ts';

/** Short, since a move that this one would replace is waiting meanwhile. */
export const SOURCE_TIMEOUT_MS = 10_000;

export interface Beginning {
  request: Request;
  entry?: StreamEntry;
  /** Aborts when the request no longer stands. `begin` then throws, unless it has recorded its intent. */
  signal: AbortSignal;
  acknowledge(): Promise<Outcome>;
}

/** Leaves the move in the stream's state, and gives the folder in which its files are staged. */
export async function begin(stream: LocalStream, beginning: Beginning): Promise<Outcome<string | undefined>> {
  const { request, signal } = beginning;
  const fetched =
    request.bundle === undefined ? ok(undefined) : await fetchBundle(stream, request.bundle, signal);
  if (!fetched.ok) return fetched;
  const bundle = fetched.value;
  stream.context.claims.waitFor(stream);
  const course = courseOf(stream.state, bundle, beginning.entry ?? {});
  const placements = course ? admit(stream, course) : ok(new Map());
  if (!placements.ok) return placements;
  const acknowledged = await beginning.acknowledge();
  if (!acknowledged.ok) return acknowledged;
  if (!course) return letGo(stream, signal);

  const move = plan(
    stream,
    { ...course, attempt: request.attempt, undo: beginning.entry?.undo },
    placements.value,
  );
  const stage = bundle && (await stream.folder.stage(bundle));
  try {
    const checked = await check(stream, move, stage, signal);
    signal.throwIfAborted();
    if (!checked.ok) return checked;
    await stream.commit({ ...stream.state, move, fromFolder: stream.fromFolder });
    return ok(stage);
  } finally {
    if (stage && stream.state.move !== move) stream.folder.discard(stage);
  }
}

async function fetchBundle(stream: LocalStream, name: string, signal: AbortSignal): Promise<Outcome<Bundle>> {
  const known = [stream.state.loaded?.bundle, stream.state.move?.bundle].find(
    (bundle) => bundle?.name === name,
  );
  if (known) return ok(known);
  let bundle: Bundle;
  try {
    bundle = await withTimeout(SOURCE_TIMEOUT_MS, signal, (limited) =>
      stream.context.source.fetch(name, limited),
    );
  } catch (error) {
    if (error instanceof UnsupportedBundleError)
      return failed({ reason: 'InvalidBundle', message: error.message });
    return failed({
      reason: 'FetchFailed',
      message: `cannot fetch the bundle: ${messageOf(error)}`,
      retrying: true,
    });
  }
  const problem = bundleProblem(bundle, stream.name);
  return problem ? failed({ reason: 'InvalidBundle', message: `bundle ${name}: ${problem}` }) : ok(bundle);
}

async function letGo(stream: LocalStream, signal: AbortSignal): Promise<Outcome> {
  signal.throwIfAborted();
  const hasFiles = stream.folder.livePath() !== undefined;
  await stream.letGo();
  if (hasFiles) stream.announce('Normal', 'Kept', 'no longer managed, and its files stay');
  return ok(undefined);
}

function admit(stream: LocalStream, course: Course): Outcome<Placements> {
  const { context, host } = stream;
  const { bundle, handling } = course;
  const { placed } = layoutOf(course);
  if (!placed) return locate(context, host, bundle?.files ?? []);
  const refusal = refuseHandling(handling, context.grants);
  const located = locate(context, host, placed);
  if (!refusal) {
    const reserved = reserve(context, stream, placed);
    if (located.ok && !reserved.ok && reserved.failure.reason === 'PathConflict')
      context.claims.waitFor(stream, [...located.value.keys()]);
    return reserved;
  }
  // New flags mean a rollout of the agents, so one report names those for a path too.
  const also = !located.ok && located.failure.reason === 'NotAllowed' ? `; ${located.failure.message}` : '';
  return failed({ ...refusal, message: refusal.message + also });
}

function plan(
  stream: LocalStream,
  goal: Course & Pick<Move, 'attempt' | 'undo'>,
  placements: Placements,
): Move {
  const { loaded, move: replaced, actedHash, unfinished } = stream.state;
  const known = loaded && !isObserving(loaded.bundle.handling);
  const found = replaced ? replaced.found : known ? undefined : stream.read();
  const { bundle, handling, restores } = goal;
  const isLoaded =
    bundle &&
    !restores &&
    (actedHash === undefined ? isInUse(stream, bundle, placements, found) : actedHash === bundle.hash);
  const owed = isLoaded || isObserving(handling) ? [] : (handling.onChange ?? []);
  const unchanged =
    known && (!replaced || replaced.keepsDrift) && isLoaded && loaded.bundle.hash === bundle.hash;
  const keepsDrift = (unchanged && handling.driftPolicy === 'Report') || undefined;
  const { disturbed = false } = replaced ?? {};
  const units = disturbed ? replaced?.units : (unfinished?.units ?? (goal.undo ? loaded?.units : undefined));
  return { ...goal, keepsDrift, step: 'write', owed, disturbed, found, units };
}

/** Whether the node's programs have these very files already, though the agent has no record of telling them. */
function isInUse(stream: LocalStream, bundle: Bundle, placements: Placements, found?: Layout): boolean {
  if (stream.host.differences(placements).length > 0) return false;
  if (stream.host.dropped(placements).length > 0) return false;
  // Files with no state behind them were kept on purpose, or their state was damaged.
  const inherited = stream.state.loaded ? undefined : found?.version;
  if (inherited) return inherited.hash === bundle.hash && stream.marker() === bundle.hash;
  return placements.size === bundle.files.length;
}

async function check(
  stream: LocalStream,
  move: Move,
  stage: string | undefined,
  signal: AbortSignal,
): Promise<Outcome> {
  const { handling } = move;
  if (!handling.check || isObserving(handling)) return ok(undefined);
  const verdict = await stream.context.performer.check(
    handling.check,
    occasionOf(stream, move, signal, stage),
  );
  if (verdict.ok) return ok(undefined);
  await awaitOwnSignal(verdict.message, signal);
  return failed({ reason: 'CheckFailed', message: `check: ${verdict.message}`, output: verdict.output });
}
