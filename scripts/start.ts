/** `npm start`: resolves the example fleet, and gives each node its files through the agent's own writer. */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { applyBundles } from '../src/agent/apply-bundles.ts';
import type { Bundle } from '../src/api/bundle.ts';
import { printError, warn } from '../src/cli/text/terminal.ts';
import { refuse } from '../src/fleet/model/problems.ts';
import { readFiles } from '../src/fleet/read-files.ts';
import { planFleet } from '../src/fleet/model/fleet.ts';
import { printLines } from '../src/cli/text/output.ts';
import { verdictsOn } from '../src/views/validate.ts';
import { winnersText } from '../src/cli/text/render.ts';

const FLEET = 'examples/fleet';
const OUT = process.argv[2] ?? 'out';

const NEXT = `
A real node would now restart what reads these files. Here, no action ran.

Try next:
  cat ${OUT}/gpu-1/host/etc/containerd/config.toml
  node dist/kcc.js explain general-2 -f ${FLEET}
  node dist/kcc.js explain general-2 -f ${FLEET} --label pool=gpu
  node dist/kcc.js ui -f ${FLEET}              # the same in your browser
  node dist/kcc.js sandbox -f ${FLEET} --ui    # on a real API server
Or edit a file in ${FLEET}, and run npm start again.`;

async function deliver(node: string, bundles: Bundle[]): Promise<void> {
  const root = join(OUT, node);
  const options = { node, root, hostRoot: join(root, 'host'), allowPaths: ['/'], logActions: true };
  const reports = await applyBundles(bundles, options);
  const failed = reports.filter(({ phase }) => phase !== 'Ready');
  refuse(failed.map(({ name, reason, message }) => `${node}: ${name}: ${reason}: ${message}`));
}

async function start(): Promise<void> {
  const fleet = await readFiles([FLEET], warn);
  refuse(verdictsOn(fleet).errors);
  const { snapshot, streams } = planFleet(fleet);
  for (const node of snapshot.nodes.keys()) {
    const goals = streams.map(({ nodes }) => nodes.get(node)?.goal);
    await deliver(
      node,
      goals.flatMap((goal) => (goal?.kind === 'bundle' ? goal.rendered.bundle : [])),
    );
  }
  printLines([
    `Who won what in ${FLEET}, with each content hash:\n`,
    ...winnersText(streams),
    `\nEach node's files are in ${OUT}/<node>/config/<stream>/, and those with a path`,
    `are beneath ${OUT}/<node>/host/ too.${NEXT}`,
  ]);
}

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
await start().catch((error: unknown) => {
  printError(error);
  process.exitCode = 1;
});
