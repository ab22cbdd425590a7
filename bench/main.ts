/** `npm run bench`. It exits with 1 if a goal is missed, and with 2 if a measure fails. */
import { cpus, loadavg, totalmem } from 'node:os';
import { Argument, Command } from 'commander';
import { prepareRun } from '../test/support/environment.ts';
import { gistOf, isMet, tableOf, type Outcome } from './row.ts';

const MEASURES = new Map<string, () => Promise<{ measure(): Promise<Outcome> }>>([
  ['replan', () => import('./measures/replan.ts')],
  ['edit', () => import('./measures/edit.ts')],
  ['explain', () => import('./measures/explain.ts')],
  ['merge', () => import('./measures/merge.ts')],
  ['fan-out', () => import('./measures/fan-out.ts')],
  ['rotation', () => import('./measures/rotation.ts')],
  ['rollout', () => import('./measures/rollout.ts')],
  ['shared-budget', () => import('./measures/shared-budget.ts')],
  ['diff', () => import('./measures/diff.ts')],
  ['override', () => import('./measures/override.ts')],
  ['busy', () => import('./measures/busy.ts')],
  ['policies', () => import('./measures/policies.ts')],
  ['controller-memory', () => import('./measures/controller-memory.ts')],
  ['ui', () => import('./measures/ui.ts')],
  ['agent-memory', () => import('./measures/agent-memory.ts')],
  ['idle', () => import('./measures/idle.ts')],
  ['node-policies', () => import('./measures/node-policies.ts')],
  ['pod', () => import('./measures/pod.ts')],
]);
/** These take minutes each, and `pod` needs root and a kubelet. */
const OPT_IN = ['node-policies', 'pod'];

function machine(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cpus().length} × ${cpus()[0]?.model}, ${memory}, Node ${process.version}, load ${loadavg()[0]}`;
}

async function run(asked: string[]): Promise<void> {
  console.log(machine());
  // Reading a certificate bundle can triple bare Node's start, which would flatter every ratio to it.
  delete process.env.NODE_EXTRA_CA_CERTS;
  const removeFiles = await prepareRun();
  process.on('exit', removeFiles);
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
  const outcomes: Outcome[] = [];
  for (const [name, load] of MEASURES) {
    if (asked.length > 0 ? !asked.includes(name) : OPT_IN.includes(name)) continue;
    const started = performance.now();
    try {
      const { rows, notes = [] } = await (await load()).measure();
      outcomes.push({ rows, notes: notes.map((note) => `${name}: ${note}`) });
      const seconds = Math.round((performance.now() - started) / 1000);
      console.error(`${name}, in ${seconds} s: ${rows.map(gistOf).join('; ')}`);
    } catch (error) {
      console.error(`${name} failed:`, error);
      process.exitCode = 2;
    }
  }
  const rows = outcomes.flatMap(({ rows }) => rows);
  console.log(['', tableOf(rows), '', ...outcomes.flatMap(({ notes = [] }) => notes)].join('\n'));
  if (!rows.every(isMet)) process.exitCode ??= 1;
  // A measure that failed may still be waiting for something.
  process.exit();
}

await new Command('npm run bench --')
  .description(
    'Measures kcc on a real etcd and kube-apiserver. It needs Linux, and a machine that is otherwise idle.',
  )
  .addArgument(
    new Argument('[measure...]', `all but ${OPT_IN.join(' and ')}, unless named`).choices([
      ...MEASURES.keys(),
    ]),
  )
  .action(run)
  .parseAsync();
