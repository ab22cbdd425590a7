/** `npm run screenshot`: makes the docs' pictures of `kcc ui`. It needs Chromium, and what the tests need for a cluster. */
import { join } from 'node:path';
import { withCluster } from '../bench/rig/cluster.ts';
import { launchBrowser, urlOf } from '../test/support/browser.ts';
import { startCli } from '../test/support/cli.ts';
import { prepareRun, REPO } from '../test/support/environment.ts';
import { ScreenshotFleet } from './screenshot-fleet.ts';

const NODES = 1200;
const WIDTH = 1280;
/** Each ends beneath the element that `until` finds. */
const PICTURES = [
  { name: 'fleet', route: '#/fleet?stream=containerd', until: '.columns:has(.map .moving)' },
  { name: 'node', route: '#/node?node=gpu-24&stream=containerd', until: '.panel:has(.authored)' },
];

process.on('exit', await prepareRun());
const browser = await launchBrowser();
await withCluster(async (cluster) => {
  const fleet = new ScreenshotFleet(cluster);
  await fleet.start(NODES);
  const ui = startCli(['ui'], { KUBECONFIG: cluster.kubeconfig });
  cluster.processes.push(ui);
  await fleet.haveADay();
  for (const { name, route, until } of PICTURES) {
    const page = await browser.newPage({ viewport: { width: WIDTH, height: 1000 }, deviceScaleFactor: 1.5 });
    await page.goto((await urlOf(ui)) + route);
    const { y = 0, height = 0 } = (await page.locator(until).boundingBox()) ?? {};
    const clip = { x: 0, y: 0, width: WIDTH, height: y + height + 12 };
    await page.screenshot({ path: join(REPO, 'docs/images', `${name}.png`), clip });
  }
}).finally(() => browser.close());
