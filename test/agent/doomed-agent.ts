/** `doomed-agent DIR BUNDLES` applies bundles in a process of its own, which their actions may kill. */
import { join } from 'node:path';
import { applyBundles } from '../../src/agent/apply-bundles.ts';
import { decodeBundle } from '../../src/api/bundle.ts';

const [dir, stored] = process.argv.slice(2);

await applyBundles(
  JSON.parse(stored).map((object) => (decodeBundle(object) as { value: unknown }).value),
  {
    node: 'n1',
    root: join(dir, 'kcc'),
    hostRoot: join(dir, 'host'),
    allowPaths: ['/etc'],
    allowActions: ['exec'],
  },
);
