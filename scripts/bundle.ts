import { chmod, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Metafile, type Plugin } from 'esbuild';
import { builtInCrds } from '../src/api/crds.ts';
import { bundlePage, type Page } from './bundle-page.ts';
import { bundledLibraries, cycloneDxText, licensesText } from './libraries.ts';

const inRepo = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));
const OUTPUT = {
  platform: 'node',
  target: 'node20.19',
  minifyWhitespace: true,
  // Node reads the maps only under --enable-source-maps, so they cost nothing until someone asks.
  sourcemap: true,
  sourcesContent: false,
  logLevel: 'warning',
} as const;

/** `kcc init example` carries its files within it, since an image holds nothing but the bundle. */
async function exampleFleet(): Promise<string> {
  const dir = inRepo('examples/fleet');
  const names = (await readdir(dir)).filter((name) => name.endsWith('.yaml')).sort();
  const files = names.map(async (name) => [name, await readFile(join(dir, name), 'utf8')]);
  return JSON.stringify(await Promise.all(files));
}

/**
 * `KubeConfig` imports every generated API class and a fetch library, for two methods that we never call:
 * `makeApiClient` and `applyToFetchOptions`. They would cost each process that uses an `auth-provider` about 8 MiB.
 */
const withoutGeneratedClient: Plugin = {
  name: 'without-generated-client',
  setup(bundler) {
    const namespace = 'unused';
    bundler.onResolve({ filter: /^(\.\/gen\/index\.js|node-fetch)$/ }, ({ path, importer }) =>
      /client-node.dist.config\.js$/.test(importer) ? { path, namespace } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace }, () => ({
      contents: 'export let Headers, createConfiguration, ServerConfiguration;',
    }));
  },
};

/**
 * prom-client's index loads all that it has, with OpenTelemetry and Node's cluster module, and CommonJS can't be
 * pruned. Only the controller's command needs that much. Other files, and so the agent, get these four classes.
 */
const smallPromClient: Plugin = {
  name: 'small-prom-client',
  setup(bundler) {
    const namespace = 'classes-of';
    const contents = ['Counter', 'Gauge', 'Histogram', 'Registry']
      .map((name) => `export { default as ${name} } from 'prom-client/lib/${name.toLowerCase()}.js';`)
      .join('\n');
    bundler.onResolve({ filter: /^prom-client$/ }, ({ path, importer }) =>
      importer === inRepo('src/cli/controller.ts') ? undefined : { path, namespace },
    );
    bundler.onLoad({ filter: /./, namespace }, () => ({ contents, resolveDir: inRepo('.') }));
  },
};

/**
 * Each command is a chunk of its own, loaded on demand, so the agent's memory and a quick command's start don't pay
 * for the rest. esbuild splits only ES modules, but Node's loader for those costs memory on every node, so a second
 * pass turns the chunks into CommonJS.
 */
async function writeChunks(outdir: string, page: Page): Promise<Metafile> {
  const { metafile } = await build({
    ...OUTPUT,
    entryPoints: [inRepo('src/cli/main.ts')],
    outdir,
    metafile: true,
    bundle: true,
    splitting: true,
    format: 'esm',
    define: {
      EXAMPLE_FLEET: JSON.stringify(await exampleFleet()),
      PAGE_FILES: JSON.stringify(JSON.stringify(page.files)),
      BUILT_IN_CRDS: JSON.stringify(JSON.stringify(builtInCrds())),
    },
    plugins: [withoutGeneratedClient, smallPromClient],
    minifySyntax: true,
  });
  await build({
    ...OUTPUT,
    entryPoints: [join(outdir, '*.js')],
    outdir,
    allowOverwrite: true,
    format: 'cjs',
    supported: { 'dynamic-import': false },
    banner: { js: '"use strict";' },
  });
  return metafile;
}

/** Bundles the CLI into `outdir` and returns its entry point. */
export async function bundleCli(outdir: string): Promise<string> {
  const entry = join(outdir, 'kcc.js');
  await rm(outdir, { recursive: true, force: true });
  const page = await bundlePage();
  const libraries = await bundledLibraries([await writeChunks(outdir, page), page.metafile]);
  await build({ ...OUTPUT, entryPoints: [inRepo('scripts/launcher.ts')], outfile: entry, format: 'cjs' });
  await chmod(entry, 0o755);
  await writeFile(join(outdir, 'package.json'), '{"type":"commonjs"}\n');
  await writeFile(join(outdir, 'THIRD-PARTY-LICENSES'), licensesText(libraries));
  await writeFile(join(outdir, 'kcc.cdx.json'), cycloneDxText(libraries));
  return entry;
}
