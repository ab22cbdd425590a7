/** How long `kcc explain` takes on a small folder, most of which is starting up. It runs without a compile cache. */
import { join } from 'node:path';
import { runProgram } from '../../test/support/cli.ts';
import { cliPath, REPO } from '../../test/support/environment.ts';
import { inTurns, median, timed } from '../rig/timing.ts';
import type { Outcome } from '../row.ts';

const running = (args: string[]) => (): Promise<number> =>
  timed(async () => {
    const { code, stderr } = await runProgram(process.execPath, args, {
      env: { NODE_DISABLE_COMPILE_CACHE: '1' },
    });
    if (code !== 0) throw new Error(stderr);
  });

export async function measure(): Promise<Outcome> {
  const [explain, bare] = await inTurns(
    { rounds: 15 },
    running([cliPath(), 'explain', 'gpu-1', '-f', join(REPO, 'examples', 'fleet')]),
    running(['-e', '0']),
  );
  const baseline = { title: 'bare Node starts', value: median(bare) };
  return {
    rows: [
      {
        title: '`explain -f`, small fleet, no compile cache',
        unit: 'ms',
        figure: median(explain),
        baseline,
      },
    ],
  };
}
