/** Builds the nodes' images, with no registry: kcc's from its Dockerfile, over a base of local programs. */
import { copyFileSync, cpSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { runProgram } from '../../support/cli.ts';
import { cliPath, REPO, runDir } from '../../support/environment.ts';
import { tempDir } from '../../support/temp-dir.ts';
import { located } from './needs.ts';
import { outputOf } from './programs.ts';

export const KCC_IMAGE = 'localhost/kcc:test';
export const SHELL_IMAGE = 'localhost/shell:1';
/** The shell's image again, under the name that the nodes' containerd configs use. */
const PAUSE_IMAGE = 'registry.k8s.io/pause:3.10';
const BASE_IMAGE = 'localhost/base:1';
const SHELL_TOOLS = ['sh', 'sleep', 'cat', 'grep', 'touch'];

/** A build context that holds these programs in /bin, with their libraries. */
async function contextOf(folder: string, programs: Record<string, string>, more = ''): Promise<string> {
  const copy = (from: string, to: string): void => {
    mkdirSync(dirname(join(folder, 'root', to)), { recursive: true });
    copyFileSync(from, join(folder, 'root', to));
  };
  for (const [name, path] of Object.entries(programs)) {
    copy(path, `bin/${name}`);
    const { stdout } = await runProgram('ldd', [path]);
    for (const [library] of stdout.matchAll(/\/\S+(?= \(0x)/g)) {
      // The loader is named by its path. It finds all others in /lib.
      copy(library, /\/ld-[^/]+$/.test(library) ? library : join('lib', basename(library)));
    }
  }
  writeFileSync(join(folder, 'Dockerfile'), `FROM scratch\nCOPY root/ /\nENV PATH=/bin\n${more}`);
  return folder;
}

/** buildah keeps caches and locks in these folders, wherever its storage is. */
const WITH_SCRATCH_FOLDERS =
  'for d in /run /var/lib /var/cache; do mount -n -t tmpfs tmpfs $d; done; exec "$@"';

/** Returns the folder of the images' archives. The rigs of one run share it. */
export async function buildImages(): Promise<string> {
  const archives = join(runDir(), 'images');
  if (existsSync(archives)) return archives;
  mkdirSync(archives);
  const dir = tempDir({ 'policy.json': JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }) });
  const buildah = async (command: string, ...args: string[]): Promise<void> => {
    const confined = ['--mount', '--net', 'sh', '-ec', WITH_SCRATCH_FOLDERS, 'sh', located('buildah')];
    const storage = ['--storage-driver=vfs', `--root=${dir}/storage`, `--runroot=${dir}/run`];
    const flags = ['--quiet', `--signature-policy=${dir}/policy.json`];
    const options = { env: { TMPDIR: dir }, timeoutMs: 300_000 };
    outputOf(await runProgram('unshare', [...confined, ...storage, command, ...flags, ...args], options));
  };
  const build = (image: string, context: string, ...args: string[]): Promise<void> =>
    buildah('build', '--pull=never', '--isolation=chroot', `--tag=${image}`, ...args, context);
  const save = (image: string, name = image): Promise<void> =>
    buildah('push', image, `docker-archive:${archives}/${name.replace(/\W/g, '-')}.tar:${name}`);

  const shell = await contextOf(
    join(dir, 'shell'),
    { busybox: located('busybox') },
    'CMD ["sleep", "2147483647"]\n',
  );
  for (const tool of SHELL_TOOLS) symlinkSync('busybox', join(shell, 'root', 'bin', tool));
  await build(SHELL_IMAGE, shell);
  await save(SHELL_IMAGE);
  await save(SHELL_IMAGE, PAUSE_IMAGE);

  await build(
    BASE_IMAGE,
    await contextOf(join(dir, 'base'), { node: process.execPath, nsenter: located('nsenter') }),
  );
  const context = join(dir, 'kcc');
  cpSync(dirname(cliPath()), join(context, 'dist'), { recursive: true });
  for (const file of ['Dockerfile', '.dockerignore']) cpSync(join(REPO, file), join(context, file));
  await build(KCC_IMAGE, context, `--build-arg=BASE=${BASE_IMAGE}`);
  await save(KCC_IMAGE);
  return archives;
}
