/** Compares a stream's files with its loaded bundle, and repairs them. A repair runs no action. */
import type { Bundle } from '../../api/bundle.ts';
import { listExamples } from '../../api/limits.ts';
import type { Placements } from '../files/host-files.ts';
import { failedWrite } from '../failure.ts';
import type { LocalStream } from './local-stream.ts';
import { locate } from '../files/locate.ts';
import type { Remark } from './report.ts';
import { isObserving, layoutOf, type Layout } from './state.ts';

/** So many repairs, each soon after the last, mean that another program wants the files too. */
const FIGHT_REPAIRS = 5;
const CALM_MS = 60_000;
const FIRST_WAIT_MS = 1000;
const MAX_WAIT_MS = 300_000;

export class DriftGuard {
  remark?: Remark;
  /** The paths on the node as of the last look. */
  placements: Placements = new Map();
  private repairs = 0;
  private nextRepairAt = 0;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly stream: LocalStream,
    private readonly onDue: () => void,
  ) {}

  async verify(bundle: Bundle): Promise<void> {
    const { context, folder, host } = this.stream;
    const observing = isObserving(bundle.handling);
    const located = locate(context, host, bundle.files);
    this.placements = located.ok ? located.value : new Map();
    const atPaths = host.differences(this.placements);
    const drifted = [...(observing ? [] : atPaths), ...folder.differences(bundle)];
    const layout = located.ok ? layoutOf({ bundle, handling: bundle.handling }) : { version: bundle };
    if (drifted.length === 0 && this.stream.state.mended) await this.stream.note({ mended: undefined });
    const reportOnly = bundle.handling.driftPolicy === 'Report' || Boolean(this.stream.state.mended);
    const remark = await this.answer(drifted, layout, reportOnly);
    if (!located.ok)
      this.remark = { reason: 'NotAllowed', message: `its paths go unguarded: ${located.failure.message}` };
    else this.remark = remark ?? (observing ? observation(atPaths) : undefined);
  }

  reset(): void {
    clearTimeout(this.timer);
    this.remark = undefined;
    this.repairs = 0;
    this.nextRepairAt = 0;
  }

  private async answer(paths: string[], layout: Layout, reportOnly: boolean): Promise<Remark | undefined> {
    if (performance.now() > this.nextRepairAt + CALM_MS) this.repairs = 0;
    // A fight stays in the report until it has calmed down, or each round would cost two status writes.
    const ongoing = this.remark?.reason === 'DriftFight' && this.repairs > 0 ? this.remark : undefined;
    if (paths.length === 0) return ongoing;
    const names = listExamples(paths);
    if (reportOnly) return this.tell({ reason: 'Drifted', message: `changed on the node: ${names}`, paths });

    const waitMs = this.nextRepairAt - performance.now();
    if (waitMs > 0) {
      clearTimeout(this.timer);
      this.timer = setTimeout(this.onDue, Math.ceil(waitMs));
      if (this.remark?.reason === 'Drifted') return this.remark;
      const message = `another program keeps changing ${names}, so repairs are slowed: stop it, or set driftPolicy: Report`;
      return this.tell({ reason: 'DriftFight', message, paths });
    }
    const excess = ++this.repairs - FIGHT_REPAIRS;
    this.nextRepairAt =
      performance.now() + (excess < 0 ? 0 : Math.min(FIRST_WAIT_MS * 2 ** excess, MAX_WAIT_MS));
    const written = await this.stream.write(layout).catch(failedWrite);
    if (!written.ok) {
      return this.tell({
        reason: 'Drifted',
        message: `cannot repair ${names}: ${written.failure.message}`,
        paths,
      });
    }
    await this.stream.release(layout);
    this.stream.context.metrics?.drifted(true);
    this.stream.announce('Warning', 'DriftRepaired', `repaired ${names}`);
    return ongoing;
  }

  private tell(remark: Remark): Remark {
    if (remark.message === this.remark?.message) return remark;
    this.stream.context.metrics?.drifted(false);
    this.stream.announce('Warning', remark.reason, remark.message);
    return remark;
  }
}

function observation(paths: readonly string[]): Remark {
  const message = paths.length > 0 ? `would change ${listExamples(paths)}` : 'no path would change';
  return { reason: 'Observing', message, paths };
}
