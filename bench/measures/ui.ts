/** `kcc ui` in a real browser: how soon the largest fleet's map is there, and what a node's report costs the server. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, Page } from 'playwright-core';
import type { NodeConfigState } from '../../src/api/kinds/node-config-state.ts';
import { NODE_CONFIG_STATES } from '../../src/api/names.ts';
import type { Service } from '../../src/sandbox/service.ts';
import { launchBrowser, urlOf } from '../../test/support/browser.ts';
import { startCli } from '../../test/support/cli.ts';
import type { Cluster } from '../../test/support/cluster.ts';
import { eventually } from '../../test/support/eventually.ts';
import { withCluster } from '../rig/cluster.ts';
import { FileSet, PATIENCE } from '../rig/file-set.ts';
import { addNodes, inParallel, range, realisticNode } from '../rig/nodes.ts';
import { reportLoaded, reportOnAll } from '../rig/reports.ts';
import { inTurns, median, timed } from '../rig/timing.ts';
import { cpuMs, peakMiB } from '../rig/usage.ts';
import { formatNumber, type Outcome } from '../row.ts';

const [LARGE, SMALL, STREAMS] = [5000, 500, 10];
const [REPORTS, REPORTS_PER_SECOND, ROUNDS] = [500, 50, 3];

interface Rig {
  cluster: Cluster;
  page: Page;
  /** The stream that the map shows. */
  files: FileSet;
  nodes: number;
}

/** Resolves once that many cells have been painted. */
async function untilCells(page: Page, selector: string, count: number): Promise<void> {
  const cells = `document.querySelectorAll('.map ${selector}').length`;
  await eventually(async () => (await page.evaluate(cells)) === count, PATIENCE);
  await page.evaluate('new Promise((done) => requestAnimationFrame(() => setTimeout(done)))');
}

function withFleet<T>(browser: Browser, nodes: number, use: (rig: Rig) => Promise<T>): Promise<T> {
  return withCluster(async (cluster) => {
    const { client } = cluster;
    await addNodes(client, nodes, realisticNode);
    const streams = range(STREAMS).map((i) => new FileSet(client, `stream-${i}`));
    await inParallel(streams, (files) => files.edit());
    cluster.startController(['--leader-elect', 'false']);
    await inParallel(streams, (files) => files.until('updatedNodes', nodes), 1);
    await reportOnAll(client);
    await inParallel(streams, (files) => files.until('readyNodes', nodes), 1);
    return use({ cluster, page: await browser.newPage(), files: streams[0] as FileSet, nodes });
  });
}

async function openUi({ cluster, page, files, nodes }: Rig): Promise<Service> {
  const ui = startCli(['ui'], { KUBECONFIG: cluster.kubeconfig });
  cluster.processes.push(ui);
  await page.goto(`${await urlOf(ui)}#/fleet?stream=${files.name}`);
  await untilCells(page, 'a', nodes);
  return ui;
}

async function openingMs(rig: Rig): Promise<number> {
  const started = performance.now();
  const ui = await openUi(rig);
  const ms = performance.now() - started;
  await rig.page.goto('about:blank');
  await ui.stop();
  return ms;
}

function statusMs({ cluster }: Rig): Promise<number> {
  return timed(async () => {
    const { code, stderr } = await cluster.kcc(['status'], PATIENCE);
    if (code !== 0) throw new Error(stderr);
  });
}

/** Both fleets get the same reports at the same pace, after an edit that all their nodes have yet to load. */
async function cpuPerReport(rig: Rig): Promise<{ ms: number; peak: number }> {
  const { cluster, page, files, nodes } = rig;
  const ui = await openUi(rig);
  const costs: number[] = [];
  while (costs.length < ROUNDS) {
    await files.edit();
    await files.until('updatedNodes', nodes);
    await untilCells(page, '.moving', nodes);
    const states = await cluster.client.list<NodeConfigState>(NODE_CONFIG_STATES, { pageSize: 1000 });
    // The page shows a planned move before it is written, so the server may still be taking in those writes.
    await sleep(3000);
    const before = cpuMs(ui);
    await Promise.all(
      states.slice(0, REPORTS).map(async (state, i) => {
        await sleep((1000 * i) / REPORTS_PER_SECOND);
        await reportLoaded(cluster.client, state);
      }),
    );
    await untilCells(page, '.ready', REPORTS);
    costs.push((cpuMs(ui) - before) / REPORTS);
  }
  await page.close();
  return { ms: median(costs), peak: peakMiB(ui) };
}

async function measureIn(browser: Browser): Promise<Outcome> {
  const small = await withFleet(browser, SMALL, cpuPerReport);
  return withFleet(browser, LARGE, async (rig) => {
    const [openings, statuses] = await inTurns(
      { warmUps: 0, rounds: ROUNDS },
      () => openingMs(rig),
      () => statusMs(rig),
    );
    const large = await cpuPerReport(rig);
    return {
      rows: [
        {
          title: 'kcc ui until its map is painted, 5,000 Nodes, 10 streams',
          unit: 's',
          figure: median(openings) / 1000,
          baseline: { title: 'kcc status', value: median(statuses) / 1000 },
          goal: { ratio: 1.5 },
        },
        {
          title: "kcc ui's CPU per node report, 5,000 Nodes",
          unit: 'ms',
          figure: large.ms,
          baseline: { title: '500 Nodes', value: small.ms },
          goal: { ratio: 2 },
        },
      ],
      notes: [
        `${REPORTS_PER_SECOND} reports come each second, and the server peaked at ${formatNumber(large.peak)} MiB`,
      ],
    };
  });
}

export async function measure(): Promise<Outcome> {
  const browser = await launchBrowser();
  return measureIn(browser).finally(() => browser.close());
}
