/** What `kcc inspect` prints. */
import type { RanStep } from '../../agent/journal/files.ts';
import type { InspectedFile, InspectedStream } from '../../agent/journal/inspect.ts';
import { fileDifference } from '../../views/file-difference.ts';
import { diffLines } from './diff.ts';
import { colors, field, wrapLines } from './layout.ts';
import { linesOf, oneLine } from './terminal.ts';

interface FileRow extends Pick<InspectedFile, 'path' | 'problem'> {
  state: 'right' | 'differs' | 'missing';
  diff?: string;
}

/** This is the shape of a stream in `kcc inspect -o json`. */
export interface Inspection extends Omit<InspectedStream, 'files' | 'overwritten'> {
  files: FileRow[];
  overwritten: { at: string; path: string; diff: string }[];
}

function fileRow({ path, isRight, wanted, found, problem }: InspectedFile): FileRow {
  if (isRight || problem) return { path, state: isRight ? 'right' : 'differs', problem };
  return {
    path,
    state: found ? 'differs' : 'missing',
    diff: fileDifference(wanted, found, ['wanted', 'on disk']),
  };
}

export function inspectionOf({ files, overwritten, ...stream }: InspectedStream): Inspection {
  return {
    ...stream,
    files: files.map(fileRow),
    overwritten: overwritten.map(({ at, path, found, restored }) => ({
      at,
      path,
      diff: fileDifference(restored, found, ['restored', 'overwritten']),
    })),
  };
}

const { bold, green, red, yellow } = colors;
const indented = (lines: readonly string[]): string[] => lines.map((line) => `    ${line}`);

function fileLines({ path, state, problem, diff = '' }: FileRow): string[] {
  return [
    ...field({ text: state, paint: state === 'right' ? green : red }, path),
    ...(problem ? field('', problem) : []),
    ...indented(state === 'missing' ? [] : diffLines(diff)),
  ];
}

/** Output isn't wrapped, so that it can be searched. */
function stepLines({ at, step, reverting, failure, output, cut }: RanStep): string[] {
  const what = `${step}${reverting ? ', on the previous files,' : ''} at ${at}`;
  const lines = [
    ...(cut ? [`(the first ${cut} bytes are not kept)`] : []),
    ...(output?.trim() ? linesOf(output) : []),
  ];
  return [
    ...(failure
      ? field({ text: 'failed', paint: red }, `${what}: ${failure}`)
      : field({ text: 'passed', paint: green }, what)),
    ...indented(lines.map((line) => `| ${oneLine(line)}`.trimEnd())),
  ];
}

export function inspectionText(inspection: Inspection): string[] {
  const { name, loaded, changing, observing, hold, problem, files, overwritten, lastRun, lastFailure } =
    inspection;
  const optional = (label: string, text: string | false | undefined, paint = yellow): string[] =>
    text ? field({ text: label, paint }, text, wrapLines) : [];
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', bold(oneLine(`${name}: ${title}`)), ...lines] : [];
  return [
    bold(oneLine(name)),
    ...field('loaded', loaded ? `content ${loaded}` : 'nothing'),
    ...optional('changing', changing && `to ${changing.hash ?? 'no files'}, at the step ${changing.step}`),
    ...optional('mode', observing && 'Observe, so the agent leaves the paths as they are'),
    ...optional('hold', hold && `the agent leaves the stream alone until ${hold} is deleted`),
    ...optional('failure', problem, red),
    ...files.flatMap(fileLines),
    ...section(
      `the edit that a repair overwrote at ${overwritten[0]?.at}`,
      overwritten.flatMap(({ path, diff }) => [...field('file', path), ...indented(diffLines(diff))]),
    ),
    ...section('the last commands', lastRun.flatMap(stepLines)),
    ...section(
      `the commands of the last failure, ${lastFailure?.reason}`,
      lastFailure?.steps.flatMap(stepLines) ?? [],
    ),
  ];
}
