/** Writes a rescue's plan: copies of the previous files, and the units that put them back and load them. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { Action } from '../../api/kinds/handling.ts';
import { actionStep, timeoutOf } from '../actions/kinds.ts';
import { BOOT_ID } from '../actions/reboot.ts';
import type { Command } from '../actions/step.ts';
import {
  createFile,
  makeFolder,
  sha256,
  syncFolder,
  temporaryFor,
  textImage,
  type FileImage,
} from '../disk/durable.ts';
import { filesOf, StreamFolder, type Version } from '../files/stream-folder.ts';
import { planUnits, rebootUnit, type GuardedStep } from './unit-files.ts';

/** What a revert would do. Paths are as the node sees them. */
export interface RescuePlan {
  /** `written` lists what the agent may have left at the path. `undefined` stands for no file, in both. */
  paths: {
    path: string;
    inPlace: boolean;
    previous?: FileImage;
    written: (Buffer | undefined)[];
    newFolders: string[];
  }[];
  folder: { path: string; previous?: Version; written: (Version | undefined)[] };
  /** `systemctl` arguments, for before the files go back and for after. */
  before: Command[];
  after: Command[];
  actions: Action[];
  variables: ReadonlyMap<string, string>;
}

/** One line for `sha256sum --check`. */
function sumLine(path: string, content: Buffer): string {
  const escaped = path.replaceAll('\\', '\\\\').replaceAll('\n', '\\n');
  return `${escaped === path ? '' : '\\'}${sha256(content)}  ${escaped}\n`;
}

/** The agent sees the plan's folder at `local`, and systemd at `onNode`. */
export async function writePlan(
  rescue: RescuePlan,
  name: string,
  local: string,
  onNode: string,
): Promise<void> {
  let count = 0;
  async function keep(image: FileImage): Promise<string> {
    const file = `${count++}`;
    await createFile(join(local, file), image);
    return join(onNode, file);
  }
  const isAbsent = (path: string): Command => ['test', '!', '-e', path, '-a', '!', '-L', path];
  const matches = async (lines: string[]): Promise<Command> => {
    return ['sha256sum', '--check', '--status', await keep(textImage(lines.join('')))];
  };

  const steps: (Command | GuardedStep)[] = rescue.before.map((args) => ['systemctl', ...args]);
  // Deletions come first, since a file may have to take the place of their folder.
  const paths = rescue.paths.toSorted((a, b) => Number(Boolean(a.previous)) - Number(Boolean(b.previous)));
  for (const { path, inPlace, previous, written, newFolders } of paths) {
    const copy = previous && !previous.link ? await keep(previous) : undefined;
    const commands = previous?.link
      ? [['ln', '-sfT', '--', previous.content.toString(), path]]
      : restoring(path, copy, inPlace);
    if (!previous && newFolders.length > 0)
      commands.push(['rmdir', '--ignore-fail-on-non-empty', ...newFolders]);
    const isPrivate = previous && !(previous.mode & fs.constants.S_IROTH);
    const first = inPlace && copy && isPrivate ? closing(path, copy) : [];
    for (const content of written) {
      if (!content) steps.push({ condition: isAbsent(path), commands });
      else
        steps.push({ condition: await matches([sumLine(path, content)]), commands: [...first, ...commands] });
    }
  }

  const { path, previous, written } = rescue.folder;
  if (previous) await new StreamFolder(join(local, 'folder')).write(previous);
  for (const version of written) {
    const live = version ? filesOf(version) : [];
    const lines = live.map((file) => sumLine(join(path, file.name), file.content));
    const commands: Command[] = [
      ['rm', '-f', ...[...live, { name: '..data' }].map((file) => join(path, file.name))],
    ];
    if (previous) commands.push(['cp', '-aT', '--remove-destination', join(onNode, 'folder'), path]);
    steps.push({ condition: version ? await matches(lines) : isAbsent(join(path, '..data')), commands });
  }
  steps.push(['timeout', '30', 'sync', '--file-system', path]);
  steps.push(...rescue.after.map((args) => ['systemctl', ...args]));
  for (const action of rescue.actions) {
    const limit = ['timeout', '--signal=KILL', `${Math.max(timeoutOf(action), 1) / 1000}`];
    steps.push(...(actionStep(action).inRescue?.(limit, rescue.variables) ?? []));
  }

  const units = new Map<string, string>();
  if (rescue.actions.some(({ reboot }) => reboot)) {
    const [unit, record] = [`${name}-reboot.service`, join(dirname(onNode), 'boot-id')];
    units.set(unit, rebootUnit(name, dirname(onNode)));
    steps.push(['cp', '-T', BOOT_ID, record], ['sync', record], ['systemctl', 'start', '--no-block', unit]);
  }

  await makeFolder(join(local, 'units'));
  for (const [unit, text] of [...units, ...planUnits(name, steps)])
    await createFile(join(local, 'units', unit), textImage(text));
  await syncFolder(join(local, 'units'));
  await syncFolder(local);
}

/** `cp` writes into a file that exists before it sets its mode and owner, and what it writes may be a secret. */
function closing(path: string, copy: string): Command[] {
  return [
    ['chmod', 'go=', path],
    ['chown', `--reference=${copy}`, path],
  ];
}

function restoring(path: string, copy: string | undefined, inPlace: boolean): Command[] {
  const sync = ['sync', dirname(path)];
  if (copy === undefined) return [['rm', '-f', path], sync];
  const target = inPlace ? path : temporaryFor(path);
  return [
    ['mkdir', '-p', dirname(path)],
    ['cp', '-T', '--preserve=mode,ownership', ...(inPlace ? [] : ['--remove-destination']), copy, target],
    ['sync', target],
    ...(inPlace ? [] : [['mv', '-fT', target, path], sync]),
  ];
}
