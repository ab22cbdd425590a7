import { join } from 'node:path';
import { build } from 'esbuild';
import { tempDir } from '../support/temp-dir.ts';

/** Bundles doomed-agent.ts, since tests start it hundreds of times, and gives the file to run. */
export async function buildDoomedAgent() {
  const doomed = join(tempDir(), 'doomed.mjs');
  await build({
    entryPoints: [join(import.meta.dirname, 'doomed-agent.ts')],
    outfile: doomed,
    bundle: true,
    format: 'esm',
    platform: 'node',
    banner: { js: "import{createRequire}from'node:module';const require=createRequire(import.meta.url);" },
  });
  return doomed;
}
