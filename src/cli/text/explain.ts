/** What `kcc explain` prints for one stream. */
import { stringify } from 'lossless-json';
import { jsonEqual, type Json } from '../../api/json.ts';
import { clip } from '../../api/limits.ts';
import { describeRef } from '../../api/object.ts';
import type { Candidate } from '../../desired/targets/candidates.ts';
import type { Change } from '../../render/release.ts';
import type { Explanation, Version } from '../../views/explain.ts';
import { describeFault } from '../../views/findings.ts';
import { describeKey, describePlacing, describeSecretFile } from '../../views/placing.ts';
import { colors, field, FIELD_INDENT, WIDTH, wrap, wrapLines } from './layout.ts';
import { oneLine } from './terminal.ts';

const MAX_UNMATCHED = 5;
const MAX_KEYS = 30;
const MAX_VALUE_LENGTH = 400;
const KEPT =
  'nothing tells the agent to remove these files: to be rid of them, give the node a target and delete that';

const { bold, dim, green, red, yellow } = colors;
const PAINTS = { won: green, lost: dim, unmatched: dim, expired: yellow, invalid: red };

function candidateLines(candidates: readonly Candidate[]): string[] {
  const unmatched = candidates.filter(({ outcome }) => outcome === 'unmatched');
  const hidden = new Set(unmatched.length > MAX_UNMATCHED + 1 ? unmatched.slice(MAX_UNMATCHED) : []);
  const lines = candidates
    .filter((candidate) => !hidden.has(candidate))
    .flatMap(({ outcome, reason, ...ref }) =>
      field({ text: outcome, paint: PAINTS[outcome] }, `${describeRef(ref)}: ${reason}`),
    );
  const more = `${hidden.size} more targets: -o yaml lists them`;
  return hidden.size > 0 ? [...lines, ...field({ text: 'unmatched', paint: dim }, more)] : lines;
}

function describeVersion({ source, revision, configHash, hash }: Version, { winner }: Explanation): string {
  if (hash === null) return 'no files';
  const origin = source && !jsonEqual(source, winner) && `from ${describeRef(source)}`;
  const parts = [revision && `revision ${revision}`, configHash && `config ${configHash}`, `content ${hash}`];
  return [...parts, origin].filter(Boolean).join(', ');
}

function describeValue(value: Json): string {
  // Laid out first, since only the spaces between members let a long value wrap.
  const text = stringify(value, undefined, 1)?.replace(/,\n */g, ', ').replace(/\n */g, '');
  return value === null ? '(unset)' : clip(text ?? '', MAX_VALUE_LENGTH);
}

/** A long path gets more room, and beyond that breaks before a slash. */
function changeLines(label: string, { path, by, via, from, to }: Change): string[] {
  const indent = ' '.repeat(path.length + FIELD_INDENT <= WIDTH ? FIELD_INDENT : 4);
  return [
    ...field({ text: label, paint: colors.cyan }, `by ${by}${via ? ` (${via})` : ''}`),
    ...wrap(path, indent, indent.length, /(?=\/)/),
    ...wrap(describeValue(from), `${indent}- `).map((line) => red(line)),
    ...wrap(describeValue(to), `${indent}+ `).map((line) => green(line)),
  ];
}

function fileLines(file: Version['files'][number]): string[] {
  const { name, path, secret, keys = [] } = file;
  const placing = describePlacing(file);
  const more =
    keys.length > MAX_KEYS ? field('key', `${keys.length - MAX_KEYS} more: -o yaml lists them`) : [];
  return [
    ...field('file', placing ? `${name}: ${placing}` : path ? `${name} at ${path}` : name),
    ...(secret ? field('secret', describeSecretFile(secret)) : []),
    ...keys.slice(0, MAX_KEYS).flatMap((key) => field('key', clip(describeKey(key), MAX_VALUE_LENGTH))),
    ...more,
  ];
}

function agentLines({ report, down, gate }: Explanation): string[] {
  const absent = down && down !== gate?.message ? field({ text: 'down', paint: yellow }, down) : [];
  if (!report) return absent;
  const { phase, current, writtenHash, loadedHash, reason, message, paths = [] } = report;
  const hashes =
    writtenHash === loadedHash
      ? `loaded ${loadedHash || 'nothing'}`
      : `wrote ${writtenHash || 'nothing'}, loaded ${loadedHash || 'nothing'}`;
  const cause = [reason, message].filter(Boolean).join(': ');
  const label = { text: 'agent', paint: phase === 'Failed' ? red : String };
  return [
    ...field(label, `${phase}, ${hashes}${current ? '' : '; it has yet to answer the latest change'}`),
    ...(cause ? field('', cause, wrapLines) : []),
    ...paths.flatMap((path) => field('', path)),
    ...absent,
  ];
}

export function explanationText(explanation: Explanation): string[] {
  const { name, winner, candidates, files, changes, next, gate, halt, held, pinned, expiresAt, pods } =
    explanation;
  const optional = (label: string, text: string | null, paint = yellow): string[] =>
    text === null ? [] : field({ text: label, paint }, text, wrapLines);
  const release = explanation.pinnedRelease === null ? '' : `release ${explanation.pinnedRelease}, `;
  const coming = next?.changes.filter((change) => !changes.some((one) => jsonEqual(one, change))) ?? [];
  return [
    bold(oneLine(name)),
    ...(winner ? [] : field('winner', 'none: no target serves this node')),
    ...candidateLines(candidates),
    ...optional('expires', expiresAt),
    ...optional('pinned', pinned && `to ${release}config ${pinned}`),
    ...(held && !explanation.hash ? [] : field('gets', describeVersion(explanation, explanation))),
    ...files.flatMap(fileLines),
    ...changes.flatMap((change) => changeLines('changed', change)),
    ...optional('kept', !winner && !next && !held && explanation.hash ? KEPT : null),
    ...optional('next', next && describeVersion(next, explanation), colors.cyan),
    ...coming.flatMap((change) => changeLines('changing', change)),
    ...optional('gate', gate && !halt && !gate.restart ? `${gate.reason}: ${gate.message}` : null),
    ...optional('restart', gate?.restart ? `waits at ${gate.reason}: ${gate.message}` : null),
    ...optional('halt', halt, red),
    ...optional('held', held && describeFault(held), red),
    ...agentLines(explanation),
    ...optional('watch', explanation.watch, explanation.phase === 'failed' ? red : yellow),
    ...optional('pods', pods && `${pods.state}: ${pods.message}`, pods?.state === 'failed' ? red : yellow),
  ];
}
