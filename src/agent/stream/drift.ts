/** Compares a stream's files with its loaded bundle, and repairs them. A repair runs no action. */
import type { Bundle } from '../../api/bundle.ts';
import { listExamples } from '../../api/limits.ts';
import { pause } from '../../kube/backoff.ts';
import { entryAt } from '../disk/durable.ts';
import type { Placements } from '../files/host-files.ts';
import { locate } from '../files/locate.ts';
import type { Difference } from '../files/placers.ts';
import type { LocalStream } from './local-stream.ts';
import type { Notice } from './report.ts';
import { isNearSecret } from './secrecy.ts';
import { isObserving, layoutOf, type Layout } from './state.ts';

/** This many repairs in quick succession mean that another program is writing the files too. */
const FIGHT_REPAIRS = 5;
const CALM_MS = 60_000;
const FIRST_WAIT_MS = 1000;
const MAX_WAIT_MS = 300_000;
/** Another tool may rewrite a merged file in several steps. We keep out until it has left the file alone for this long. */
const STILL_MS = 2000;

export class DriftGuard {
  notice?: Notice;
  /** The paths on the node as of the last look. */
  placements: Placements = new Map();
  private repairs = 0;
  private nextRepairAt = 0;
  private timer?: NodeJS.Timeout;
  /** The merged files that differ, and since when each has been as it is. */
  private seen = new Map<string, { stamp: string; since: number }>();
  private stillTimer?: NodeJS.Timeout;

  constructor(
    private readonly stream: LocalStream,
    private readonly onDue: () => void,
  ) {}

  async verify(bundle: Bundle): Promise<void> {
    const { context, folder, host, state, stopping } = this.stream;
    const observing = isObserving(bundle.handling);
    const located = locate(this.stream, bundle.files);
    this.placements = located.ok ? located.value : new Map();
    let found = host.differences(this.placements);
    // With no watch, as with --once, there may be no later look.
    if (!observing && !context.watch && this.unsettled(found).length > 0) {
      await pause(STILL_MS + 10, stopping);
      found = host.differences(this.placements);
    }
    const atPaths = observing ? [] : found;
    const unsettled = this.unsettled(atPaths);
    const settled = atPaths.filter((difference) => !unsettled.includes(difference));
    const stuck = settled.filter(({ problem }) => problem);
    const inFolder = folder.differences(bundle).map((path) => ({ path }));
    if (state.mended && atPaths.length + inFolder.length === 0) await this.stream.note({ mended: undefined });

    const layout = located.ok ? layoutOf({ bundle, handling: bundle.handling }) : { version: bundle };
    const reportOnly = bundle.handling.driftPolicy === 'Report' || Boolean(state.mended);
    const drifted = [...settled.filter(({ problem }) => reportOnly || !problem), ...inFolder];
    const spared = [...this.placements]
      .filter(([path, file]) => (file.merge ?? file.absent) && !drifted.some((each) => each.path === path))
      .map(([path]) => path);
    let notice = await this.answer(drifted, reportOnly ? undefined : { layout, spared });
    if (stuck.length > 0) notice ??= this.tell('Drifted', describe(stuck), stuck);
    if (unsettled.length > 0) notice ??= this.notice;
    if (!located.ok)
      this.notice = { reason: 'NotAllowed', message: `its paths go unguarded: ${located.failure.message}` };
    else this.notice = notice ?? (observing ? observation(found) : undefined);
  }

  reset(): void {
    clearTimeout(this.timer);
    clearTimeout(this.stillTimer);
    this.notice = undefined;
    this.repairs = 0;
    this.nextRepairAt = 0;
  }

  /** The merged files that haven't been still for long enough. It sees to another look when they have. */
  private unsettled(differences: readonly Difference[]): Difference[] {
    const now = performance.now();
    const earlier = this.seen;
    this.seen = new Map();
    const unsettled = differences.filter(({ path }) => {
      if (!this.placements.get(path)?.merge) return false;
      const stats = entryAt(this.stream.host.onHost(path));
      const stamp = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
      const last = earlier.get(path);
      const since = last?.stamp === stamp ? last.since : now;
      this.seen.set(path, { stamp, since });
      return now < since + STILL_MS;
    });
    clearTimeout(this.stillTimer);
    const waits = [...this.seen.values()].map(({ since }) => since + STILL_MS - now).filter((ms) => ms > 0);
    if (waits.length > 0) this.stillTimer = setTimeout(this.onDue, Math.ceil(Math.min(...waits)));
    return unsettled;
  }

  /** Without `repair`, the drift is only reported. */
  private async answer(
    paths: Difference[],
    repair?: { layout: Layout; spared: string[] },
  ): Promise<Notice | undefined> {
    if (performance.now() > this.nextRepairAt + CALM_MS) this.repairs = 0;
    // A fight stays in the report until it has calmed down, or each round would cost two status writes.
    const ongoing = this.notice?.reason === 'DriftFight' && this.repairs > 0 ? this.notice : undefined;
    if (paths.length === 0) return ongoing;
    const names = describe(paths);
    if (!repair) return this.tell('Drifted', `changed on the node: ${names}`, paths);

    const waitMs = this.nextRepairAt - performance.now();
    if (waitMs > 0) {
      clearTimeout(this.timer);
      this.timer = setTimeout(this.onDue, Math.ceil(waitMs));
      if (this.notice?.reason === 'Drifted') return this.notice;
      const message = `another program keeps changing ${names}, so repairs are slowed: stop it, or set driftPolicy: Report`;
      return this.tell('DriftFight', message, paths);
    }
    const excess = ++this.repairs - FIGHT_REPAIRS;
    this.nextRepairAt =
      performance.now() + (excess < 0 ? 0 : Math.min(FIRST_WAIT_MS * 2 ** excess, MAX_WAIT_MS));
    const { host, folder, journal } = this.stream;
    const noteRepair = journal.repairing(
      paths.map(({ path }) => path),
      (path) => (this.placements.has(path) ? host.onHost(path) : folder.behind(path)),
      isNearSecret(this.stream) || undefined,
    );
    const written = await this.stream.write(repair.layout, { spared: repair.spared });
    if (!written.ok) return this.tell('Drifted', `cannot repair ${names}: ${written.failure.message}`, paths);
    noteRepair();
    await this.stream.release(repair.layout);
    this.stream.context.metrics?.drifted(true);
    this.stream.announce('Warning', 'DriftRepaired', `repaired ${names}`);
    return ongoing;
  }

  private tell(reason: Notice['reason'], message: string, differences: Difference[]): Notice {
    if (message !== this.notice?.message) {
      this.stream.context.metrics?.drifted(false);
      this.stream.announce('Warning', reason, message);
    }
    return { reason, message, paths: differences.map(({ path }) => path) };
  }
}

function describe(differences: readonly Difference[]): string {
  const nameOf = ({ path, keys, problem }: Difference): string =>
    problem ?? (keys?.length ? `${path} (${listExamples(keys)})` : path);
  return listExamples(differences.map(nameOf));
}

function observation(differences: readonly Difference[]): Notice {
  const changes = describe(differences.filter(({ problem }) => !problem));
  const failures = describe(differences.filter(({ problem }) => problem));
  const parts = [failures && `would fail: ${failures}`, changes && `would change ${changes}`];
  const message = parts.filter(Boolean).join('; ') || 'no path would change';
  return { reason: 'Observing', message, paths: differences.map(({ path }) => path) };
}
