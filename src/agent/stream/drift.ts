/** Compares a stream's files with its loaded bundle, and repairs them. A repair runs no action. */
import type { Bundle } from '../../api/bundle.ts';
import { listExamples } from '../../api/limits.ts';
import type { Placements } from '../files/host-files.ts';
import { locate } from '../files/locate.ts';
import type { LocalStream } from './local-stream.ts';
import type { Notice } from './report.ts';
import { isObserving, layoutOf, type Layout } from './state.ts';

/** This many repairs in quick succession mean that another program is writing the files too. */
const FIGHT_REPAIRS = 5;
const CALM_MS = 60_000;
const FIRST_WAIT_MS = 1000;
const MAX_WAIT_MS = 300_000;

export class DriftGuard {
  notice?: Notice;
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
    const { folder, host } = this.stream;
    const observing = isObserving(bundle.handling);
    const located = locate(this.stream, bundle.files);
    this.placements = located.ok ? located.value : new Map();
    const atPaths = host.differences(this.placements);
    const drifted = [...(observing ? [] : atPaths), ...folder.differences(bundle)];
    const layout = located.ok ? layoutOf({ bundle, handling: bundle.handling }) : { version: bundle };
    if (drifted.length === 0 && this.stream.state.mended) await this.stream.note({ mended: undefined });
    const reportOnly = bundle.handling.driftPolicy === 'Report' || Boolean(this.stream.state.mended);
    const notice = await this.answer(drifted, layout, reportOnly);
    if (!located.ok)
      this.notice = { reason: 'NotAllowed', message: `its paths go unguarded: ${located.failure.message}` };
    else this.notice = notice ?? (observing ? observation(atPaths) : undefined);
  }

  reset(): void {
    clearTimeout(this.timer);
    this.notice = undefined;
    this.repairs = 0;
    this.nextRepairAt = 0;
  }

  private async answer(paths: string[], layout: Layout, reportOnly: boolean): Promise<Notice | undefined> {
    if (performance.now() > this.nextRepairAt + CALM_MS) this.repairs = 0;
    // A fight stays in the report until it has calmed down, or each round would cost two status writes.
    const ongoing = this.notice?.reason === 'DriftFight' && this.repairs > 0 ? this.notice : undefined;
    if (paths.length === 0) return ongoing;
    const names = listExamples(paths);
    if (reportOnly) return this.tell('Drifted', `changed on the node: ${names}`, paths);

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
    const written = await this.stream.write(layout);
    if (!written.ok) return this.tell('Drifted', `cannot repair ${names}: ${written.failure.message}`, paths);
    await this.stream.release(layout);
    this.stream.context.metrics?.drifted(true);
    this.stream.announce('Warning', 'DriftRepaired', `repaired ${names}`);
    return ongoing;
  }

  private tell(reason: Notice['reason'], message: string, paths: string[]): Notice {
    if (message !== this.notice?.message) {
      this.stream.context.metrics?.drifted(false);
      this.stream.announce('Warning', reason, message);
    }
    return { reason, message, paths };
  }
}

function observation(paths: readonly string[]): Notice {
  const message = paths.length > 0 ? `would change ${listExamples(paths)}` : 'no path would change';
  return { reason: 'Observing', message, paths };
}
