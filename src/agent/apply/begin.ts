/** Steps 1 to 4 of an apply (see transaction.ts), in which nothing live changes. */
import { plainHashOf, type Bundle, type BundleFile } from '../../api/bundle.ts';
import type { Restart, StreamEntry, StreamReport } from '../../api/kinds/node-config-state.ts';
import { messageOf, ok } from '../../api/result.ts';
import { applies, pathsIn } from '../../api/when.ts';
import { refuseHandling } from '../actions/permissions.ts';
import { withTimeout } from '../actions/step.ts';
import { fileOf } from '../disk/durable.ts';
import { failed, type Fallible } from '../failure.ts';
import { isMerged } from '../files/fragments.ts';
import type { Placements } from '../files/host-files.ts';
import { locate, reserve } from '../files/locate.ts';
import type { Version } from '../files/stream-folder.ts';
import { bundleProblem, UnsupportedBundleError } from '../source/source.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { isNearSecret, noteKeptSecrets, withoutOutput } from '../stream/secrecy.ts';
import {
  dueActions,
  handlingsIn,
  isObserving,
  layoutOf,
  type Layout,
  type Request,
  type Transaction,
} from '../stream/state.ts';
import { actionContext, awaitOwnSignal } from './act.ts';
import { planApply, type ApplyPlan } from './plan.ts';
import { readBootId } from './reboot.ts';
import { findUntouched } from './untouched.ts';

/** Kept short, since an unfinished transaction may be waiting for this one to replace it. */
export const SOURCE_TIMEOUT_MS = 10_000;

export interface BeginOptions {
  request: Request;
  entry?: Pick<StreamEntry, 'keep' | 'undo'>;
  restart?: Restart;
  /** Aborts when the request no longer stands. `begin` then throws, unless it has recorded its intent. */
  signal: AbortSignal;
  acknowledge(): Promise<Fallible>;
  /** Whether a change that needs this may go ahead now. */
  isCleared(disruption: Disruption): boolean;
}

export type Disruption = NonNullable<StreamReport['disruption']>;

/** The folder in which a transaction's files are staged. A removal has none. */
type Stage = string | undefined;

/** With `awaits`, the change has passed its check, and nothing is recorded. */
type Begun = { stage?: Stage; awaits?: Disruption } | undefined;

/** Leaves the transaction in the stream's state. */
export async function begin(stream: LocalStream, options: BeginOptions): Promise<Fallible<Begun>> {
  const { request, restart, signal } = options;
  // A restart's entry still tells how the node came by its files, but it is no rollback itself.
  const entry = restart?.how === 'Alone' ? {} : (options.entry ?? {});
  const fetched = request.bundle ? await fetchBundle(stream, request.bundle, signal) : ok(undefined);
  if (!fetched.ok) return fetched;
  const bundle = fetched.value;
  stream.context.claims.waitFor(stream);
  const untouched = restart?.ignoresWhen ? undefined : await findUntouched(stream, bundle);
  const plan = planApply(stream.state, bundle, { ...entry, untouched });
  const placements = plan ? admit(stream, plan) : ok<Placements>(new Map());
  if (!placements.ok) return placements;
  if (plan && layoutOf(plan).placed) stream.host.tryMerges(placements.value);
  const acknowledged = await options.acknowledge();
  if (!acknowledged.ok) return acknowledged;
  if (!plan) return unmanage(stream, options);

  const tx = newTransaction(
    stream,
    { ...plan, attempt: request.attempt, undo: entry.undo, untouched },
    placements.value,
    restart,
  );
  const disruption = disruptionOf(tx);
  if (disruption.includes('Reboot')) {
    const bootId = await readBootId(stream);
    if (!bootId.ok) return bootId;
    tx.bootId ??= bootId.value;
  }
  const stage = bundle && (await stream.folder.stage(bundle));
  try {
    const checked = await check(stream, tx, placements.value, stage, signal);
    signal.throwIfAborted();
    if (!checked.ok) return checked;
    if (disruption.length > 0 && !options.isCleared(disruption)) return ok({ awaits: disruption });
    await stream.commit({ ...stream.state, tx, fromFolder: stream.fromFolder });
    return ok({ stage });
  } finally {
    if (stage && stream.state.tx !== tx) stream.folder.discard(stage);
  }
}

function disruptionOf({ handling: { drain }, owed, quiet, untouched }: Transaction): Disruption {
  const drains = drain && !quiet && applies(drain, untouched?.apply);
  return [
    ...(drains ? (['Drain'] as const) : []),
    ...(owed.some(({ reboot }) => reboot) ? (['Reboot'] as const) : []),
  ];
}

async function fetchBundle(
  stream: LocalStream,
  name: string,
  signal: AbortSignal,
): Promise<Fallible<Bundle>> {
  const { state, context } = stream;
  const known = [state.loaded?.bundle, state.tx?.bundle].find((bundle) => bundle?.name === name);
  if (known) return ok(known);
  try {
    const bundle = await withTimeout(SOURCE_TIMEOUT_MS, signal, (limited) =>
      context.source.fetch(name, limited),
    );
    const problem = bundleProblem(bundle, stream.name) ?? (await loadFragments(stream, bundle));
    return problem ? failed('InvalidBundle', `bundle ${name}: ${problem}`) : ok(bundle);
  } catch (error) {
    if (error instanceof UnsupportedBundleError) return failed('InvalidBundle', error.message);
    return failed('FetchFailed', `cannot fetch the bundle: ${messageOf(error)}`, { retrying: true });
  }
}

async function loadFragments({ merges }: LocalStream, { files }: Bundle): Promise<string | undefined> {
  await merges.fragments.load(files);
  return merges.fragments.problem(files);
}

async function unmanage(stream: LocalStream, { request, signal }: BeginOptions): Promise<Fallible> {
  signal.throwIfAborted();
  const hasFiles = stream.folder.livePath() !== undefined;
  await noteKeptSecrets(stream, [stream.folder.path]);
  if (hasFiles) stream.journal.kept(request, stream.state.loaded?.bundle.hash);
  await stream.unmanage();
  if (hasFiles) stream.announce('Normal', 'Kept', 'no longer managed, and its files stay');
  return ok(undefined);
}

/** Refuses a plan that needs a flag which the agent lacks, or another stream's path. Otherwise it claims its paths. */
function admit(stream: LocalStream, plan: ApplyPlan): Fallible<Placements> {
  const { context } = stream;
  const { bundle, handling } = plan;
  const { placed } = layoutOf(plan);
  if (!placed) return locate(stream, bundle?.files ?? []);
  const refusal = refuseHandling(handling, context.grants);
  const located = locate(stream, placed);
  if (!refusal) {
    const reserved = reserve(stream, placed);
    if (located.ok && !reserved.ok && reserved.failure.reason === 'PathConflict')
      context.claims.waitFor(stream, [...located.value.keys()]);
    return reserved;
  }
  // Adding a flag means rolling the agents, so one report names all the missing flags.
  const also = !located.ok && located.failure.reason === 'NotAllowed' ? `; ${located.failure.message}` : '';
  return failed(refusal.reason, refusal.message + also);
}

/** Works out whether actions are owed, and takes over what a replaced transaction knew of the node. */
function newTransaction(
  stream: LocalStream,
  goal: ApplyPlan,
  placements: Placements,
  restart?: Restart,
): Transaction {
  const { loaded, tx: replaced, actedHash, unfinished } = stream.state;
  const known = loaded && !isObserving(loaded.bundle.handling);
  const found = replaced ? replaced.found : known ? undefined : stream.read();
  const { bundle, handling, restores } = goal;
  const isLoaded =
    bundle &&
    !restores &&
    (actedHash === undefined ? isInUse(stream, bundle, placements, found) : hasActedOn(stream, bundle));
  const isIdle = isLoaded || mergesToNoEffect(stream, goal, placements);
  const quiet = (isIdle && !restart) || isObserving(handling) || undefined;
  // Where only a restart makes the actions run, no `when` applies, whatever the fragments say.
  const paths =
    isIdle && restart && goal.untouched && [handling, ...handlingsIn(stream.state)].flatMap(pathsIn);
  const untouched = paths ? { apply: paths, revert: paths } : goal.untouched;
  const owed = quiet ? [] : dueActions({ handling, untouched });
  const unchanged =
    known && (!replaced || replaced.keepsDrift) && isLoaded && loaded.bundle.hash === bundle.hash;
  const keepsDrift = (unchanged && handling.driftPolicy === 'Report') || undefined;
  const { disturbed = false } = replaced ?? {};
  const units = disturbed ? replaced?.units : (unfinished?.units ?? (goal.undo ? loaded?.units : undefined));
  const bootId = disturbed ? replaced?.bootId : undefined;
  return { ...goal, untouched, keepsDrift, step: 'write', owed, disturbed, found, units, quiet, bootId };
}

/** A secret has another version, and its bundle another hash, once the controller has a new key. Its bytes are what counts. */
function hasActedOn({ state: { loaded, tx, actedHash } }: LocalStream, bundle: Bundle): boolean {
  if (actedHash === bundle.hash) return true;
  const told = [tx?.bundle, loaded?.bundle].find((each) => each?.hash === actedHash);
  if (!told || ![...told.files, ...bundle.files].some(({ secret }) => secret)) return false;
  return plainHashOf(told.files) === plainHashOf(bundle.files);
}

/** Whether only merged or absent files differ from what the programs have loaded, and that changes no byte on this node. */
function mergesToNoEffect(
  stream: LocalStream,
  { bundle, restores }: ApplyPlan,
  placements: Placements,
): boolean {
  const { loaded, tx, actedHash } = stream.state;
  const told = tx ? tx.bundle : loaded?.bundle;
  if (restores || !told || told.hash !== actedHash) return false;
  const files = [...told.files, ...(bundle?.files ?? [])];
  const edited = new Set(files.filter(({ merge, absent }) => merge ?? absent).map(({ path }) => path));
  const hashOfRest = (all: readonly BundleFile[] = []): string =>
    plainHashOf(all.filter(({ path }) => !edited.has(path)));
  return (
    edited.size > 0 &&
    hashOfRest(told.files) === hashOfRest(bundle?.files) &&
    stream.host.isUpToDate(placements)
  );
}

/** Whether the node's programs have these very files already, though the agent has no record of telling them. */
function isInUse(stream: LocalStream, bundle: Bundle, placements: Placements, found?: Layout): boolean {
  if (stream.host.differences(placements).length > 0) return false;
  if (stream.host.dropped(placements).length > 0) return false;
  // Files with no state behind them were kept on purpose, or their state was damaged.
  const inherited = stream.state.loaded ? undefined : found?.version;
  if (!inherited) return placements.size === bundle.files.length;
  const isSame = inherited.hash === bundle.hash || hasSameBytes(stream, inherited, bundle);
  return isSame && stream.marker() === inherited.hash;
}

/** Whether the live version has the very files of a bundle with a secret, whose hash may come from another key. */
function hasSameBytes({ folder }: LocalStream, live: Version, { files }: Bundle): boolean {
  if (!files.some(({ secret }) => secret)) return false;
  const isComplete = live.files.length === files.filter(({ absent }) => !absent).length;
  return isComplete && folder.differences({ hash: live.hash, files }).length === 0;
}

/** The stream's folder gets the fragments, so `check` needs a stage of its own to see the merged files. */
function stageMerged(stream: LocalStream, bundle: Bundle, placements: Placements): Promise<string> {
  const { hash, files } = bundle;
  const merged = [...placements].flatMap(([path, file]) => {
    const image = file.merge && stream.host.targetAt(path, placements).image;
    return image ? fileOf(file.name, image) : [];
  });
  // Pods may mount the stream's folder, though the file holds another stream's secret.
  const folder = isNearSecret(stream, bundle) ? stream.privateStages : stream.folder;
  // The node's file may lie in a folder that not everyone can enter.
  return folder.stage({ hash, files: [...files.filter(({ merge }) => !merge), ...merged] }, 0o700);
}

async function check(
  stream: LocalStream,
  tx: Transaction,
  placements: Placements,
  stage: Stage,
  signal: AbortSignal,
): Promise<Fallible> {
  const { bundle, handling } = tx;
  if (!handling.check || isObserving(handling)) return ok(undefined);
  const wasNearSecret = isNearSecret(stream, bundle);
  const merged = bundle?.files.some(isMerged) ? await stageMerged(stream, bundle, placements) : undefined;
  const verdict = await stream.context.runner.check(
    handling.check,
    actionContext(stream, tx, signal, merged ?? stage),
  );
  if (merged) stream.folder.discard(merged);
  if (verdict.ok) return ok(undefined);
  await awaitOwnSignal(verdict.message, signal);
  const { failure } = failed('CheckFailed', `check: ${verdict.message}`, { output: verdict.output });
  const hides = wasNearSecret || isNearSecret(stream);
  return { ok: false, failure: hides ? withoutOutput(failure) : failure };
}
