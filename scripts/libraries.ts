/** Says which libraries a bundle holds: to people by their licences, and to scanners in CycloneDX. */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';
import kcc from '../package.json' with { type: 'json' };

interface Package {
  name: string;
  version: string;
  /** An SPDX expression. */
  license: string;
}

export interface Library extends Package {
  /** The texts of its licence and notice files. */
  notices: string[];
}

async function readLibrary(dir: string): Promise<Library> {
  const { name, version, license } = JSON.parse(await readFile(join(dir, 'package.json'), 'utf8')) as Package;
  const files = (await readdir(dir)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const notices = await Promise.all(files.map((file) => readFile(join(dir, file), 'utf8')));
  return { name, version, license, notices };
}

/** Each version of each library once, though npm may have installed it in several places. */
export async function bundledLibraries(bundles: readonly Metafile[]): Promise<Library[]> {
  const dirs = bundles
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const libraries = await Promise.all([...new Set(dirs)].sort().map(readLibrary));
  return [...new Map(libraries.map((library) => [purlOf(library), library])).values()];
}

export function licensesText(libraries: readonly Library[]): string {
  return libraries
    .map(({ name, version, license, notices }) =>
      [`==== ${name} ${version} (${license})`, ...notices].join('\n\n'),
    )
    .join('\n');
}

/** The package URL, by which scanners look up advisories. */
function purlOf({ name, version }: Package): string {
  return `pkg:npm/${name.replace('@', '%40')}@${encodeURIComponent(version)}`;
}

function componentOf(type: 'application' | 'library', source: Package): object {
  const { name, version, license } = source;
  const purl = purlOf(source);
  return { type, 'bom-ref': purl, name, version, purl, licenses: [{ expression: license }] };
}

/** It has no time and no serial number, so that two builds of one commit are the same. */
export function cycloneDxText(libraries: readonly Library[]): string {
  const bom = {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component: componentOf('application', kcc) },
    components: libraries.map((library) => componentOf('library', library)),
    dependencies: [{ ref: purlOf(kcc), dependsOn: libraries.map(purlOf) }],
  };
  return `${JSON.stringify(bom, null, 2)}\n`;
}
