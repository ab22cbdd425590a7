/** Bundles the page of `kcc ui` for the browser. Its files go into the one chunk that serves them. */
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Metafile } from 'esbuild';

const FOLDER = fileURLToPath(new URL('../src/ui/page', import.meta.url));

export interface Page {
  files: [name: string, text: string][];
  metafile: Metafile;
}

export async function bundlePage(): Promise<Page> {
  const { outputFiles, metafile } = await build({
    entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'style.css'].map((name) => `${FOLDER}/${name}`),
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: 'page',
    write: false,
    metafile: true,
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    logLevel: 'warning',
  });
  return { files: outputFiles.map(({ path, text }) => [basename(path), text]), metafile };
}
