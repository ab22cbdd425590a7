/** The bar of `kcc rollout status`. */
import type { Counts } from '../../views/status.ts';
import { colors } from './layout.ts';

const BAR_WIDTH = 40;

export function barOf({ nodes, ready, moving, failed, held }: Counts): string {
  const edge = (count: number): number => Math.floor((BAR_WIDTH * count) / Math.max(1, nodes));
  const [done, bad, busy] = [edge(ready), edge(ready + failed + held), edge(ready + failed + held + moving)];
  const parts = [
    colors.green('█'.repeat(done)),
    colors.red('x'.repeat(bad - done)),
    colors.yellow('▒'.repeat(busy - bad)),
    colors.dim('·'.repeat(BAR_WIDTH - busy)),
  ];
  return `[${parts.join('')}] ${ready}/${nodes}`;
}
